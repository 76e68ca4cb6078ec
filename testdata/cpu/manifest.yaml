- input: "*.hlo"
  name: agrees with the interpreter
  run: |
    for kernels in compiled evaluated; do
      HLO_KERNELS=$kernels hlo-run "$input" --random --compare --threads=3
    done

- input: rows.hlo
  name: the same bits on any number of threads
  run: |
    for kernels in compiled evaluated; do
      export HLO_KERNELS=$kernels
      hlo-run "$input" --random --threads=1 --output-dir="$tmp/one"
      hlo-run "$input" --random --threads=5 --output-dir="$tmp/five"
      diff -r "$tmp/one" "$tmp/five"
    done

- input: rows.hlo
  name: the profile names each kernel's line
  run: hlo-run "$input" --random --profile --benchmark=3 2>&1 | grep -E ' 3  f32\[307,301\] divide \+[0-9]+ +softmax[.0-9]* at rows.hlo:41$'

- include: "code/*.hlo"
