"""Caffe2's Predictor."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from doppio import _native
from doppio._errors import InvalidError
from doppio._names import text
from doppio._serialize import Serializable
from doppio._spaces import Space, spaces

Feeds = dict[str, Any]
Lock = AbstractContextManager[Any]


class Predictor:
    """Runs an init net once, and a predict net for each request.

    As in Caffe2, the nets use those of their blobs that the current workspace has now. They then
    run as written, unless the first request feeds all of those. Otherwise it is `doppio.load`.

    Threads may share it. Their requests take turns wherever one leaves something for the next.
    """

    def __init__(self, init_net: Serializable, predict_net: Serializable) -> None:
        space = spaces.current
        init, predict = map(space.databases.parse_net, (init_net, predict_net))
        self._inputs, self._outputs = predict.external_inputs, predict.external_outputs
        init_reads, init_writes = init.reads_and_writes()
        reads, writes = predict.reads_and_writes()
        used = {*init_reads, *reads, *writes, *self._outputs}
        existing = space.native.blobs()
        shared = frozenset(used.intersection(existing))
        self._names = used.union(self._inputs, init_writes, existing)

        self._runner = (_InWorkspace if shared else _OnModel)(space, init, predict)
        self._undecided = (space, init, predict, shared) if shared else None
        self._lock = threading.RLock()
        _predictors.add(self)

    def run(self, inputs: Mapping[Any, Any] | Iterable[Any]) -> list[Any]:
        """Feeds blobs by name, or the first of `external_input`, and returns `external_output`."""
        is_ready = type(inputs) is dict and self._names.issuperset(inputs)
        feeds: Any = inputs if is_ready else self._by_name(inputs)
        if self._undecided is not None:
            with self._lock:
                self._choose_runner(feeds)
        results = self._runner.run(feeds, self._lock)
        if len(results) == len(self._outputs):  # None is repeated or missing, as usual.
            return [*results.values()]
        return [results[name] for name in self._outputs if name in results]

    def _choose_runner(self, feeds: Feeds) -> None:
        if self._undecided is None:  # Another thread came first.
            return
        space, init, predict, shared = self._undecided
        if shared <= feeds.keys():  # Scripts feed an input early only so that it exists.
            self._runner = _OnModel(space, init, predict, shared)
        self._undecided = None

    def _by_name(self, inputs: Mapping[Any, Any] | Iterable[Any]) -> Feeds:
        if not isinstance(inputs, list) and isinstance(inputs, Mapping):
            feeds = {text(name): value for name, value in inputs.items()}
            if strangers := sorted(feeds.keys() - self._names):
                raise InvalidError(f"the nets never mention the fed {strangers}")
            return feeds
        values = list(inputs)
        if len(values) > len(self._inputs):
            raise InvalidError(
                f"{len(values)} arrays are fed by position, but the net has"
                f" {len(self._inputs)} external inputs; feed a dict instead"
            )
        return dict(zip(self._inputs, values))


_predictors: weakref.WeakSet[Predictor] = weakref.WeakSet()


def _renew_locks() -> None:
    """The child of a fork may inherit a lock that another thread held."""
    for predictor in _predictors:
        predictor._lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)


class _OnModel:
    def __init__(
        self,
        space: Space,
        init: _native.Net,
        predict: _native.Net,
        shared: frozenset[str] = frozenset(),
    ) -> None:
        self._model = _native.Model(_native.pair_nets(predict, init), space.databases.options())
        reads, writes = predict.reads_and_writes()
        self._rewritten = frozenset(reads).intersection(writes)
        self._outputs = list(dict.fromkeys(predict.external_outputs))
        # By default, a declared output that inference never makes is left out instead of refused.
        self._asked = None if self._outputs in ([], self._model.outputs) else self._outputs
        self._kept = _native.KeptBlobs()
        # These stay in the workspace, where a script may read and replace them.
        self._workspace, self._shared = space.native, shared

    def run(self, feeds: Feeds, lock: Lock) -> Mapping[str, Any]:
        if self._rewritten:
            with lock:
                return self._run_with_state(self._with_shared(feeds))
        if self._shared:
            with lock:
                feeds = self._with_shared(feeds)
        return self._model._run_with_kept(self._kept, feeds, self._asked)

    def _with_shared(self, feeds: Feeds) -> Feeds:
        for name in self._shared.intersection(feeds):
            self._workspace.feed(name, feeds[name])
        return feeds | {name: self._workspace.fetch(name) for name in self._shared - feeds.keys()}

    def _run_with_state(self, feeds: Feeds) -> Mapping[str, Any]:
        carried = {name for name in self._rewritten if name in feeds or self._kept.has(name)}
        asked = [*self._outputs, *carried.difference(self._outputs)] if carried else self._asked
        results = self._model._run_with_kept(self._kept, feeds, asked)
        for name in carried:
            keep = self._workspace.feed if name in self._shared else self._kept.keep
            keep(name, results[name])
        return {name: results[name] for name in self._outputs if name in results}


class _InWorkspace:
    def __init__(self, space: Space, init: _native.Net, predict: _native.Net) -> None:
        self._child = _native.Workspace(space.native)
        self._name, self._outputs = predict.name, predict.external_outputs
        self._child.run_once(init, space.databases.options())
        for name in predict.reads_and_writes()[0]:
            self._child.create(name)
        self._child.create_net(predict, False, space.databases.options())

    def run(self, feeds: Feeds, lock: Lock) -> Mapping[str, Any]:
        with lock:
            for name, value in feeds.items():
                self._child.feed(name, value)
            self._child.run_net(self._name)
            fetched = {name: self._child.fetch(name) for name in self._outputs}
        return {name: value for name, value in fetched.items() if value is not None}
