scrutineer_test(render_test SOURCES render_test.cc DEPS scrutineer_render)
