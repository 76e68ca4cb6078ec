- {input: lapack*.hlo, run: [hlo-run, --backend=interpreter], stdout: $name.out, skip-on: needs LAPACK}
- {input: lapack*.hlo, run: [hlo-run, --backend=cpu], stdout: $name.out, skip-on: needs LAPACK}
- {input: solvers.hlo, run: [hlo-run, --backend=interpreter], stdout: solvers.out}
- {input: callbacks.hlo, run: [hlo-run, --backend=interpreter], stdout: callbacks.out, stderr: callbacks.err}
- {input: errors/*.hlo, run: [hlo-run, --backend=interpreter], status: 1, stderr: errors/$name.err}
- name: stand-alone C calls LAPACK
  run: |
    hlo-opt --stage=c --name=model standalone.hlo -o "$tmp/model.c"
    hlo-opt --stage=h --name=model standalone.hlo -o "$tmp/model.h"
    cc -Wall -Wextra -Werror -I"$tmp" standalone.c "$tmp/model.c" -lm -lpthread -ldl -o "$tmp/main"
    "$tmp/main"
  skip-on: needs LAPACK
