# find_package(einkorn) reads this.
include(${CMAKE_CURRENT_LIST_DIR}/einkorn-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/einkorn-model.cmake)
