scrutineer_library(scrutineer_access
  SOURCES address.cc caller.cc local_peer.cc secrets.cc tokens.cc
  DEPS scrutineer_rules scrutineer_support OpenSSL::Crypto)
