memstrata_family(
  HOST blocks.cpp cases.cpp market_header.cpp market_reader.cpp matrix.cpp
  KOKKOS plain.cpp rows.cpp tuned.cpp)
