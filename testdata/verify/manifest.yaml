# Each module of errors/ has one fault on every line that a message names.
- {input: "errors/*.hlo", run: [hlo-opt], status: 1, stderr: errors/$name.err}
- {input: "valid/*.hlo", run: [hlo-opt, --verify=layout, -o, /dev/null]}

# XLA's verifier accepts these, and so do we unless layouts are checked, or they are to run.
- {input: layouts.hlo, run: [hlo-opt, -o, /dev/null]}
- {input: layouts.hlo, name: layouts refused, run: [hlo-opt, --verify=layout], status: 1, stderr: layouts.err}
- {input: unrunnable.hlo, run: [hlo-opt, -o, /dev/null]}
- {input: unrunnable.hlo, name: unrunnable refused, run: [hlo-run, --random], error: takes 28 bytes}
