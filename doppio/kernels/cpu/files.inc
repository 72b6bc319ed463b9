// One line for each source file that defines Register<Name>Kernels.
DOPPIO_KERNEL_FILE(Softmax)
DOPPIO_KERNEL_FILE(Fill)
DOPPIO_KERNEL_FILE(Affine)
DOPPIO_KERNEL_FILE(ChannelNorm)
DOPPIO_KERNEL_FILE(LayerNorm)
DOPPIO_KERNEL_FILE(Lrn)
DOPPIO_KERNEL_FILE(Reduce)
