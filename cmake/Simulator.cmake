# libeinkorn-sim: the simulator behind the HIP API.
