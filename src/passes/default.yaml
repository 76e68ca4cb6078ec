# The pipeline of -O: simplifications that suit every target.
passes:
  - call-inliner
  - group: simplify
    repeat: fixed-point
    passes:
      - dce
      - tuple-simplifier
      - cse
