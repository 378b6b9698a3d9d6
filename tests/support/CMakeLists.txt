scrutineer_test(support_test SOURCES bundle_test.cc cache_folder_test.cc DEPS scrutineer_support)
