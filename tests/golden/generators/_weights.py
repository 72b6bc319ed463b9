"""Cases whose weights come from the init net."""

from harness import Case, Draw, op


def with_constants(draw: Draw, case: Case) -> Case:
    """Half of the time all inputs but the first are weights, which take another path."""
    if draw.chance():
        return case
    first, *parameters = case.inputs.items()
    fills = [
        op("GivenTensorFill", [], [blob], shape=value.shape, values=value)
        for blob, value in parameters
    ]
    return case.but(inputs=dict([first]), init=fills)
