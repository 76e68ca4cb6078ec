- input: s[ch]*.hlo
  passes: [dce, cse]
  golden: golden/$name.hlo
  stdout: golden/$name.txt
  budgets: no negate
  arguments: [--backend=interpreter, --random]
  results: golden/$name.npy
- {input: scale.hlo, pipeline: default, arguments: [--backend=interpreter, "{1, 2, 3}"],
   results: "f32[3] {2, 4.01, 6}", atol: 0.02}
