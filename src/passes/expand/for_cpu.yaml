# What expand-for-cpu runs.
passes:
  # First, while bitcasts still have the layouts that they were written for.
  - {pass: layout-assignment, options: {keep-pinned: false}}
  - sharding-remover
  - async-to-sync
  - defuser
  - call-inliner
  - dce
  - bf16-mixed-precision-removal
  - dynamic_padder
  - scalar-operand-expander
  - conditional-to-select
  - batchnorm_expander
  - cholesky_expander
  - triangular_solve_expander
  - reduce-window-rewriter
  - scatter_expander
  - select_and_scatter_expander
  - ragged_dot_rewriter
  - scaled-dot-rewriter
  - scan-expander
  - stochastic_convert_decomposer
  - bitcast_dtypes_expander
  - rng-expander
  - rng-bit-generator-expander
  - map-inliner
  - dce
