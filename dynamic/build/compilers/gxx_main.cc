// Stands in for `c++` in PyTorch's builds, and compiles against precompiled headers.

#include "dynamic/build/compilers/declined.h"
#include "dynamic/build/compilers/driver.h"
#include "dynamic/build/compilers/light_headers.h"

int main(int argc, char** argv) {
  using namespace scrutineer::compilers;
  Arguments stock(argv, argv + argc);
  stock[0] = "c++";
  return Drive(stock, [&](const Compilation& compilation) {
    const std::string text = ReadText(compilation.source);
    const Lexed source = Lex(text);
    const std::optional<std::string> header = LightHeaderFor(source);
    if (!header && !StartsWithTorch(source)) return false;
    if (!header) throw Declined("it uses PyTorch's C++ front end");
    Run(WithLightHeader(stock, *header));
    return true;
  });
}
