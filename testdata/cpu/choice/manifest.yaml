# `false` is a compiler that exists and fails, so it shows whether one is called.
- name: a small module never calls the compiler
  run: |
    export CC=false HLO_KERNELS=
    hlo-run small.hlo --random --compare
    hlo-run counted.hlo --random --compare

- name: a large one does, and so does a long loop
  run: |
    export CC=false HLO_KERNELS=auto
    not hlo-run large.hlo --random --benchmark=1 2>&1 | grep "compiler 'false'"
    sed 's/(20)/(200000)/' counted.hlo | not hlo-run --random 2>&1 | grep "compiler 'false'"

- name: a cheap kernel that adds a twentieth to a long run is evaluated
  run: CC=false HLO_KERNELS=auto hlo-run beside_product.hlo --random > /dev/null

- name: the same kernel is compiled where it adds a fifth
  run: |
    export CC=false HLO_KERNELS=auto
    sed 's/2048/512/' beside_product.hlo | not hlo-run --random 2>&1 | grep "compiler 'false'"

- name: HLO_KERNELS overrides the choice
  run: |
    export CC=false
    HLO_KERNELS=evaluated hlo-run large.hlo --random --compare
    HLO_KERNELS=compiled not hlo-run small.hlo --random
    HLO_KERNELS=fast not hlo-run small.hlo --random 2>&1 | grep 'auto, compiled or evaluated'

- name: without a compiler there is one note, unless none would be called
  run: |
    export CC=/nonexistent HLO_KERNELS=auto
    hlo-run large.hlo --random --benchmark=1 2>&1 | grep -c 'note: there is no C compiler' | grep -x 1
    hlo-run small.hlo --random 2>&1 | not grep note
    HLO_KERNELS=compiled not hlo-run small.hlo --random 2>&1 | grep 'cannot find the C compiler'

- name: a kernel that would be too long gets narrower vectors
  run: |
    test "$(hlo-opt --stage=c --vector-bytes=64 borders.hlo | grep -o 'clamp(' | wc -l)" -lt 1000
    hlo-opt --stage=c --vector-bytes=64 large.hlo | grep -q tanh_f32x16
    HLO_KERNELS=compiled hlo-run borders.hlo --random --compare

- name: subnormal numbers are flushed on request, on every thread
  run: |
    test "$(hlo-run subnormal.hlo --input='f32[] 1e-20' --threads=4)" = 'pred[] true'
    test "$(HLO_SUBNORMALS=flush hlo-run subnormal.hlo --input='f32[] 1e-20' --threads=4)" = 'pred[] false'
    HLO_SUBNORMALS=no not hlo-run small.hlo --random 2>&1 | grep 'keep or flush'

- name: a compiled loop asks whether to stop, unless it is sure to end soon
  run: |
    export CC=$PWD/spy HLO_KERNELS=compiled HLO_CACHE_DIR=$tmp/cache
    SEEN=$tmp/short.c hlo-run counted.hlo --random --compare
    sed 's/(20)/(30000000)/' counted.hlo | SEEN=$tmp/long.c hlo-run --random > /dev/null
    grep -q 'for (;;)' "$tmp/short.c"
    not grep -F 'if (*stopped)' "$tmp/short.c"
    grep -qF 'if (*stopped)' "$tmp/long.c"

- name: a kernel is not woven where it is a small part of the run
  run: |
    export CC=$PWD/spy HLO_KERNELS=auto HLO_CACHE_DIR=$tmp/cache
    model() {
      echo "ENTRY main {
        x = f32[200000] parameter(0)
        w = f32[$1,$1] parameter(1)
        square = f32[$1,$1] dot(w, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
        ROOT both = tuple(tanh(x), square)
      }" | SEEN=$tmp/$1.c hlo-run --random --benchmark=1 > /dev/null
    }
    model 16
    model 400
    grep -q 'WOVEN TASK' "$tmp/16.c"
    grep -q tanh_f32x "$tmp/400.c"
    not grep 'WOVEN TASK' "$tmp/400.c"
