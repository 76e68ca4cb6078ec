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
