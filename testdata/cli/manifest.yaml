- {name: unknown option, run: [hlo-opt, --pases=dce], status: 2, stderr: unknown_option.err}
- {name: no abbreviations, run: "hlo-opt --fast small.hlo 2>&1 | grep -F \"unknown option '--fast'\" >/dev/null", status: 2}
- {name: bad choice, run: [hlo-opt, --style=long], status: 2, stderr: bad_choice.err}
- {name: other XLA flags, input: small.hlo, run: [hlo-opt, --xla_gpu_level=3, --passes, dce], stdout: small.out, stderr: xla_flag.err}
- {name: missing file, run: [hlo-opt, absent.hlo], error: cannot read absent.hlo}

- name: a failed run leaves the output file alone
  run: |
    echo old > "$tmp/out"
    if echo broken | hlo-opt -o "$tmp/out" 2>/dev/null; then exit 1; fi
    test "$(ls -A "$tmp")" = out -a "$(cat "$tmp/out")" = old

- name: output keeps a link and its target's permissions
  run: |
    touch "$tmp/target"; chmod 640 "$tmp/target"; ln -s target "$tmp/link"
    hlo-opt --passes=dce small.hlo -o "$tmp/link"
    test -L "$tmp/link" -a "$(stat -c %a "$tmp/target")" = 640
    cmp "$tmp/target" small.out

- name: a wrong operand shape is an error
  run: sed 's/negate(f32\[2\]/negate(f32[3]/' small.hlo | hlo-opt
  error: the shape written here is f32[3], but the operand's is f32[2]
- name: but only a warning without the verifier
  run: sed 's/negate(f32\[2\]/negate(f32[3]/' small.hlo | hlo-opt --verify=false --passes=dce 2>/dev/null
  stdout: small.out

- name: a descriptor that is named as a file is appended to
  run: |
    echo first > "$tmp/log"
    hlo-opt small.hlo -o /dev/stdout >> "$tmp/log"
    hlo-opt small.hlo -o /dev/fd/3 3>> "$tmp/log"
    { echo first; hlo-opt small.hlo; hlo-opt small.hlo; } | cmp - "$tmp/log"
- name: a signal ends the compiler, and leaves no files
  needs: flock
  run: |
    mkdir "$tmp/t"; mkfifo "$tmp/started"
    printf '#!/bin/sh\nexec 9>"$tmp/lock"; flock 9; touch "$TMPDIR/x"; sleep 100 & echo >"$tmp/started"; wait\n' > "$tmp/cc"
    chmod +x "$tmp/cc"
    HLO_KERNELS=compiled CC=$tmp/cc TMPDIR=$tmp/t hlo-run --random ../cpu/loop.hlo &
    read -r < "$tmp/started"; kill -TERM $!
    wait $! || [ $? = 143 ]
    flock -w 20 "$tmp/lock" rmdir "$tmp/t"
- include: [boundaries.hlo, pass_options.hlo]

- name: XLA_FLAGS gives what we have, and the command line wins
  run: |
    export XLA_FLAGS="--xla_gpu_level=3 --xla_dump_to='$tmp/a b' --xla_disable_hlo_passes=absent,dce --passes=no"
    hlo-opt small.hlo > "$tmp/unchanged"; test ! -e "$tmp/a b"
    hlo-opt --passes=dce small.hlo 2>&1 | cmp - "$tmp/unchanged"
    cmp "$tmp/a b"/*after_optimizations.txt "$tmp/unchanged"
    hlo-opt --passes=dce --xla_disable_hlo_passes= small.hlo | cmp - small.out
    not cmp -s small.out "$tmp/unchanged"
    echo "$XLA_FLAGS" > "$tmp/flags"
    XLA_FLAGS=$tmp/flags hlo-opt --passes=dce small.hlo | cmp - "$tmp/unchanged"
- {run: XLA_FLAGS=--xla_dump_large_constants=maybe hlo-opt small.hlo, status: 2, error: "in XLA_FLAGS, --xla_dump_large_constants takes"}
- name: a pass of the backend is disabled
  run: hlo-opt --platform=Host --format=txt --xla_disable_hlo_passes=fusion boundaries.hlo | not grep 'fusion('
- name: pictures as dumps
  needs: dot
  run: hlo-opt --xla_dump_to="$tmp" --xla_dump_hlo_as_html small.hlo; grep -q '<svg' "$tmp"/*before_optimizations.html
- name: run_hlo_module's flags
  run: |
    hlo-run --platform=cpu --reference_platform=Interpreter small.hlo small.hlo | grep -c 'results agree' | grep -x 2
    hlo-run --platform=Interpreter --reference_platform= --input_format=hlo small.hlo |
      cmp - <(hlo-run --backend=interpreter --random small.hlo)
- {run: [hlo-run, --platform=CUDA, small.hlo], status: 2, error: "--platform takes cpu|interpreter"}
