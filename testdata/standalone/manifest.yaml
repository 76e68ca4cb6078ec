- name: two models link into one program, and export only their entries
  run: |
    for model in layer best; do
      hlo-opt --stage=h $model.hlo -o "$tmp/$model.h"
      hlo-opt --stage=c $model.hlo -o "$tmp/$model.c"
      cc -O1 -Wall -Wextra -Werror -c "$tmp/$model.c" -o "$tmp/$model.o"
      test "$(nm -g --defined-only "$tmp/$model.o" | cut -d' ' -f3)" = ${model}_run
    done
    cc -Wall -Wextra -Werror -I"$tmp" main.c "$tmp/layer.o" "$tmp/best.o" -lm -lpthread -o "$tmp/main"
    "$tmp/main"
  stdout: two_models.out
- name: every part of the runtime is free of warnings
  run: |
    for model in ../kernels/*.hlo; do
      hlo-opt --stage=c "$model" | cc -Wall -Wextra -Werror -fsyntax-only -xc -
    done
- name: and so with clang
  needs: [clang]
  run: |
    for model in ../kernels/*.hlo; do
      hlo-opt --stage=c "$model" | clang -Wall -Wextra -Werror -fsyntax-only -xc -
    done
- name: a model carries only the parts that it uses
  run: hlo-opt --stage=c best.hlo | not grep -E 'gemm_task|fft_task|dlopen'
- {input: best.hlo, run: [hlo-opt, --stage=h, --name=ranking], stdout: ranking.out}
- {input: best.hlo, run: [hlo-opt, --stage=c, --name=two words], error: cannot start a name in C}
- name: arguments have the user's names
  run: hlo-opt --stage=h ../stat/net.hlo | grep -c 'in0_params_kernel\b' | grep -x 2
- name: the widest vectors fit the blocks of the plainest machine
  run: |
    hlo-opt --stage=h long_epilogue.hlo -o "$tmp/long_epilogue.h"
    hlo-opt --stage=c --vector-bytes=64 long_epilogue.hlo -o "$tmp/model.c"
    cc -w -I"$tmp" long_epilogue.c "$tmp/model.c" -lm -lpthread -o "$tmp/main"
    "$tmp/main"
