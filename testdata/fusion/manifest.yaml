- {input: "*.hlo", run: [hlo-opt, --passes=fusion, --verify=each, --style=short], stdout: $name.out}
- {input: "[!t]*.hlo", name: agrees, run: [hlo-run, --backend=interpreter, --random, --compare, --passes=fusion]}

- input: ../cpu/rows.hlo
  run: [hlo-run, --backend=interpreter, --random, --compare, --passes=reduction-splitter]
- input: ../cpu/rows.hlo
  name: large reductions are split
  run: |
    hlo-opt --passes=reduction-splitter "$input" > "$tmp/split.hlo"
    grep -q 'f32\[5,301\]{1,0} reduce' "$tmp/split.hlo"
    grep -q '(f32\[3,32\]{1,0}, s32\[3,32\]{1,0}) reduce' "$tmp/split.hlo"
    grep -q 'total = f32\[307\]{0} reduce' "$tmp/split.hlo"
