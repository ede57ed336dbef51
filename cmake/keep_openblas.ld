/* OpenBLAS's destructor unloads its kernels, which an exit handler or another thread may still need. */
SECTIONS { /DISCARD/ : { *libopenblas*.a:*(.fini_array .fini_array.*) } } INSERT BEFORE .fini_array;
