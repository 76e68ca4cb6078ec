- include: "*.hlo"
- name: clang's complex arithmetic gives the same edge values
  needs: [clang]
  run: CC=clang HLO_KERNELS=compiled hlo-run --compare --random c64.hlo > /dev/null
