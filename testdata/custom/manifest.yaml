- {input: lapack*.hlo, run: [hlo-run, --backend=interpreter], stdout: $name.out, skip-on: needs LAPACK}
- {input: lapack*.hlo, run: [hlo-run, --backend=cpu], stdout: $name.out, skip-on: needs LAPACK}
- {input: solvers.hlo, run: [hlo-run, --backend=interpreter], stdout: solvers.out}
- {input: solvers.hlo, run: [hlo-run, --backend=cpu], stdout: solvers.out}
- {input: callbacks.hlo, run: [hlo-run, --backend=interpreter], stdout: callbacks.out, stderr: callbacks.err}
- {input: callbacks.hlo, run: [hlo-run, --backend=cpu], stdout: callbacks.out, stderr: callbacks.err}
- {input: callbacks.hlo, run: [hlo-opt, --stage=c], error: stand-alone C}
- {input: errors/*.hlo, run: [hlo-run, --backend=cpu], status: 1, stderr: errors/$name.err}
- {input: errors/*.hlo, run: [hlo-run, --backend=interpreter], status: 1, stderr: errors/$name.err}
- name: stand-alone C calls LAPACK
  run: |
    hlo-opt --stage=c --name=model standalone.hlo -o "$tmp/model.c"
    hlo-opt --stage=h --name=model standalone.hlo -o "$tmp/model.h"
    cc -Wall -Wextra -Werror -I"$tmp" standalone.c "$tmp/model.c" -lm -lpthread -ldl -o "$tmp/main"
    "$tmp/main"
  skip-on: needs LAPACK
- name: targets from a library, of which one fails and hides a built-in one
  run: |
    cc -Wall -Wextra -Werror -shared -fPIC -I../../src own.c -o "$tmp/own.so"
    for backend in interpreter cpu; do
      hlo-run --backend=$backend --custom-calls="$tmp/own.so" own.hlo --input=7
      echo 'ENTRY e { ROOT s = () custom-call(), custom_call_target="dce_sink", backend_config="no room",
        custom_call_has_side_effect=true }' | not hlo-run --backend=$backend --custom-calls="$tmp/own.so" 2>&1
    done
  stdout: own.out
- {input: solvers.hlo, run: [hlo-run, --custom-calls=absent.so], error: "cannot load custom calls: ./absent.so"}
- name: a library without the list
  run: |
    echo 'int other;' | cc -shared -fPIC -xc - -o "$tmp/other.so"
    hlo-run --custom-calls="$tmp/other.so" solvers.hlo
  error: hlo_custom_targets
- name: the documented target, within a reducer
  run: |
    awk 'on && /^```/ { exit } on; /^```c$/ { on = 1 }' ../../docs/running.md |
      cc -Wall -Wextra -Werror -shared -fPIC -I../../src -xc - -o "$tmp/twice.so"
    hlo-run --custom-calls="$tmp/twice.so" reducer.hlo | grep -Fx 'f32[] 12'
