- include: "*.hlo"

- input: "*.hlo"
  name: updated in place, it gives the interpreter's result, however often it runs
  run: |
    hlo-run "$input" --random --backend=interpreter --output-dir="$tmp/wanted"
    for kernels in compiled evaluated; do
      HLO_KERNELS=$kernels hlo-run "$input" --random --benchmark=3 --output-dir="$tmp/$kernels"
      diff -r "$tmp/wanted" "$tmp/$kernels"
    done

- name: stand-alone C takes one buffer for both, or two
  run: |
    for model in update crossed; do
      hlo-opt --stage=h $model.hlo -o "$tmp/$model.h"
      hlo-opt --stage=c $model.hlo -o "$tmp/$model.c"
    done
    grep -q 'which may be in0' "$tmp/update.h"
    cc -Wall -Wextra -Werror -I"$tmp" main.c "$tmp"/*.c -lm -lpthread -o "$tmp/main"
    test "$("$tmp/main")" = '851 30 -899'
