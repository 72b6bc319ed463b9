// One line for each source file that defines Register<Name>Kernels.
DOPPIO_KERNEL_FILE(Softmax)
DOPPIO_KERNEL_FILE(Fill)
