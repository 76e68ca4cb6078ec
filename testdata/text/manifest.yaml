# The .out, .short and .canonical files of the first four modules are byte for byte what XLA prints.
- {input: [attributes.hlo, shardings.hlo, literals.hlo, structure.hlo, logged.hlo], run: [hlo-opt], stdout: $name.out}
- {name: short style, input: structure.hlo, run: [hlo-opt, --style=short], stdout: structure.short}
- {name: canonical style, input: structure.hlo, run: [hlo-opt, --style=canonical], stdout: structure.canonical}
- {name: 2018 style, input: exchange_2018.hlo, run: [hlo-opt, --style=2018], stdout: exchange_2018.hlo}
- {input: kept.hlo, run: [hlo-opt], stdout: kept.out}
- {name: elided constants, input: kept.hlo, run: [hlo-opt, --xla_dump_large_constants=false], stdout: kept.elided}
- {input: old_spellings.hlo, run: [hlo-opt, --verify=false], stdout: old_spellings.out, stderr: old_spellings.err}
- {input: misspelt.hlo, run: [hlo-opt], status: 1, stderr: misspelt.err}

- {name: several modules, input: graphs.txt, run: [hlo-opt, --split-input-file], stdout: graphs.out}
- {name: several modules read back, input: graphs.out, run: [hlo-opt, --split-input-file], stdout: graphs.out}
- {name: several modules need the flag, input: graphs.txt, run: [hlo-opt], error: --split-input-file}

- name: CRLF and a byte-order mark
  run: (printf '\357\273\277'; sed 's/$/\r/' attributes.hlo) | hlo-opt
  stdout: attributes.out
- {name: CR alone, run: "tr '\\n' '\\r' < attributes.hlo | hlo-opt", stdout: attributes.out}
- {name: gzip, run: gzip -c literals.hlo | hlo-opt, error: "UTF-16, a gzip file or a binary proto"}

- name: a name keeps its mark where it needs one
  run: |
    echo 'HloModule %1 ENTRY e { %0 = f32[] parameter(0) %ROOT = f32[] parameter(1) }' |
      hlo-opt | hlo-opt --style=short | hlo-opt
  stdout: marked_names.out

- name: a frame that only the inside of a shorthand uses is not printed
  run: |
    sed 's/to_apply={ x = s32.. parameter(0) }, async/calls={ p = s32[] parameter(0) n = abs(p), metadata={stack_frame_id=1} }, async/
         s/call-start/async-start/; s/call-done/async-done/' structure.hlo | hlo-opt > "$tmp/once"
    grep -q abs-start "$tmp/once"
    not grep -q unused.py "$tmp/once"
    hlo-opt "$tmp/once" | cmp - "$tmp/once"

- {input: [today.hlo, today.out], run: [hlo-opt], stdout: today.out}
- {name: an element that is not there, run: "sed 's/x#1#0/x#1#2/' today.hlo | hlo-opt", error: "(f32[5], f32[]) has no element 2"}
- {name: a dynamic root is not run, run: [hlo-run, --random, today.hlo], error: a dynamic root cannot be run}
- name: operands that are bound late
  run: |
    echo 'ENTRY e { x = f32[2] parameter(0) s = ((), (), u32[]) add-start()
      u = ((f32[2], f32[2]), (), u32[]) add-update(s, x, x) ROOT d = f32[2] add-done(u) }' |
      hlo-opt --verify=false | hlo-opt --verify=false | grep -F '(async_param: f32[2], async_param.1: f32[2]) -> f32[2]'

- {input: unknown.hlo, run: [hlo-opt], error: --allow-unknown-attributes keeps it}
- {input: unknown.hlo, run: [hlo-opt, --allow-unknown-attributes], stdout: unknown.out, stderr: unknown.err}
- {name: unknown attributes tell instructions apart, run: [hlo-opt, --allow-unknown-attributes, --passes=cse, unknown.out], stdout: unknown.out}
- {name: unknown attributes with CRLF, run: "sed 's/$/\\r/' unknown.hlo | hlo-opt --allow-unknown-attributes", stdout: unknown.out}
- {name: an unknown value that is cut, run: "head -c 30 unknown.hlo | hlo-opt --allow-unknown-attributes", error: this value is never closed}
- {name: an open comment among several modules, run: "printf 'HloModule m\\n/* open' | hlo-opt --split-input-file", error: this comment is never closed}
- {name: an open string among several modules, run: "echo 'e { x = token[] after-all(), backend_config=\"a }' | hlo-opt --split-input-file", error: this string is never closed}
- {name: goldens may hold unknown attributes, input: unknown.hlo, run: [hlo-opt, --allow-unknown-attributes], golden: unknown.out, budgets: negate = 2}
- name: other tools with unknown attributes
  run: |
    hlo-reduce --allow-unknown-attributes unknown.hlo -- sh -c '! grep -q speed=2 "$0"' | not grep speed=1
    cp unknown.hlo "$tmp/1.hlo"; sed s/speed=2/speed=3/ unknown.hlo > "$tmp/2.hlo"
    hlo-diff --allow-unknown-attributes "$tmp" || [ $? = 1 ]
