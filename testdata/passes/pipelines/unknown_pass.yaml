passes:
  - dce
  - alg-simp
