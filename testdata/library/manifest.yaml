# The program of docs/library.md, against each library. The libraries are beside the tools.
- name: documented program
  run: |
    build=$(dirname "$(command -v hlo-opt)")
    block() { awk -v open='```'"$1" '$0 == open { on = 1; next } on && /^```/ { exit } on' ../../docs/library.md; }
    block c > "$tmp/exchange.c"
    block text > "$tmp/expected"
    compile="${CC:-cc} -std=c99 -Wall -Wextra -Wpedantic -Werror -I../../src $tmp/exchange.c"
    if nm "$build/libhlo.a" | grep __asan_ > /dev/null; then compile+=" -fsanitize=address,undefined"; fi
    $compile -L"$build" -lhlo -Wl,-rpath,"$build" -o "$tmp/shared"
    $compile "$build/libhlo.a" $(readelf -d "$build/libhlo.so" | sed -n 's/.*NEEDED.*\[\(.*\)\]/-l:\1/p') -o "$tmp/static"
    "$tmp/shared" interpreter | diff "$tmp/expected" -
    "$tmp/static" cpu | diff "$tmp/expected" -

- name: exactly the functions of hlo.h are exported
  run: |
    build=$(dirname "$(command -v hlo-opt)")
    grep -v '^typedef' ../../src/hlo.h | grep -o '\bhlo_[a-z_]*(' | tr -d '(' | sort -u > "$tmp/declared"
    exported() { nm --defined-only --extern-only "$@" | awk 'NF == 3 && $3 !~ /asan/ { print $3 }' | sort; }
    exported --dynamic "$build/libhlo.so" | diff "$tmp/declared" -
    exported "$build/libhlo.a" | diff "$tmp/declared" -

- name: a library that is loaded with RTLD_LOCAL compiles code that calls libm
  run: |
    build=$(dirname "$(command -v hlo-opt)")
    if nm "$build/libhlo.a" | grep __asan_ > /dev/null; then flags=-fsanitize=address,undefined; fi
    ${CC:-cc} $flags -I../../src local.c -ldl -o "$tmp/local"
    HLO_KERNELS=compiled "$tmp/local" "$build/libhlo.so"

- name: documented pass
  run: |
    awk '/^## A pass of your own/ { near = 1 } on && /^```/ { exit } on; near && /^```c/ { on = 1 }' ../../docs/library.md > "$tmp/subtract.c"
    ${CC:-cc} -std=c99 -Wall -Wextra -Wpedantic -Werror -shared -fPIC -I../../src "$tmp/subtract.c" -o "$tmp/subtract.so"
    cd "$tmp"
    echo 'HloModule m, is_scheduled=true ENTRY e { x = f32[2,2] parameter(0) y = f32[2,2]{0,1} subtract(x, x), metadata={op_name="y"} }' > m.hlo
    echo 'passes: [{repeat: fixed-point, passes: [subtract-expander, dce]}]' > p.yaml
    hlo-opt --load=subtract.so --pipeline=p.yaml m.hlo 2>&1
    hlo-opt --load=subtract.so --help-passes | grep -A1 subtract-expander
    hlo-run --load=subtract.so --passes=subtract-expander --backend=interpreter --random --compare m.hlo
    not hlo-opt --load=subtract.so --load=subtract.so m.hlo 2>&1
  stdout: pass.out
- {run: [hlo-opt, --load=absent.so, --list-passes], error: "cannot load passes: ./absent.so"}
