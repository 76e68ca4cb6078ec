# Each pass's result, and then the interpreter's word that it computes the same.
- input: "*.hlo"
  name: result
  run: hlo-opt --verify=each --passes="$(basename "$input" .hlo)" "$input"
  stdout: $name.out
- input: "*.hlo"
  name: agrees
  run: hlo-run --backend=interpreter --random --compare --passes="$(basename "$input" .hlo)" "$input"
- input: "*.hlo"
  name: -O agrees and is final
  run: |
    hlo-run --backend=interpreter --random --compare -O "$input"
    hlo-opt -O --verify=each "$input" -o "$tmp/once.hlo"
    hlo-opt -O "$tmp/once.hlo" | cmp - "$tmp/once.hlo"

- {input: algsimp/*.hlo, run: [hlo-opt, --passes=algsimp], stdout: algsimp/$name.out}
- input: algsimp/*.hlo
  name: agrees
  run: grep -q "cannot be run" "$input" || hlo-run --backend=interpreter --random --compare --passes=algsimp "$input"
- input: algsimp/canonical.hlo
  name: -O chooses no canonical form
  run: hlo-opt -O "$input" | not grep -E 'shift-right|direction=NE|select\('

- input: fast-math/*.hlo
  run: [hlo-opt, --passes=algsimp, --fast-math]
  stdout: fast-math/$name.out
- input: fast-math/*.hlo
  name: kept without --fast-math
  run: hlo-opt --passes=algsimp "$input" | diff - <(hlo-opt "$input")

- input: kept/*.hlo
  run: |
    for pass in algsimp call-inliner constant_folding cse dce simplify-conditional \
        simplify-while-loops tuple-simplifier zero_sized_hlo_elimination; do
      hlo-opt --passes=$pass "$input" | diff - <(hlo-opt "$input")
    done

- input: kept/marked.hlo
  name: the backend inlines a late call
  run: hlo-opt --passes=expand-for-cpu "$input" | not grep ' call('
- name: constant_folding leaves broadcasts small
  run: |
    echo 'ENTRY e { c = f32[] constant(2)  b = f32[4] broadcast(c), dimensions={}  s = add(b, b)
      p = pad(b, c), padding=1_1  ROOT t = tuple(s, p) }' > "$tmp/m.hlo"
    hlo-opt --passes=constant_folding "$tmp/m.hlo" | diff - <(hlo-opt "$tmp/m.hlo")

- include: loops/whole.hlo
- input: loops/carried.hlo
  name: simplify-while-loops
  run: |
    hlo-run --backend=interpreter --random --compare --passes=simplify-while-loops "$input" > /dev/null
    hlo-opt --passes=simplify-while-loops "$input"
  stdout: loops/simplified.out
- input: loops/carried.hlo
  name: while-loop-constant-sinking
  run: |
    hlo-run --backend=interpreter --random --compare --passes=while-loop-constant-sinking "$input" > /dev/null
    hlo-opt --passes=while-loop-constant-sinking "$input"
  stdout: loops/sunk.out
- input: loops/carried.hlo
  name: while-loop-invariant-code-motion
  run: |
    hlo-run --backend=interpreter --random --compare --passes=while-loop-invariant-code-motion "$input" > /dev/null
    hlo-opt --passes=while-loop-invariant-code-motion "$input"
  stdout: loops/hoisted.out

- {input: pipelines/padded.hlo, pipeline: pipelines/custom.yaml, stdout: pipelines/custom.out}
- input: pipelines/padded.hlo
  name: unknown_pass
  run: [hlo-opt, --pipeline=pipelines/unknown_pass.yaml]
  status: 1
  stderr: pipelines/unknown_pass.err
- input: pipelines/padded.hlo
  name: unknown_key
  run: [hlo-opt, --pipeline=pipelines/unknown_key.yaml]
  status: 1
  stderr: pipelines/unknown_key.err
- input: pipelines/padded.hlo
  name: unknown_option
  run: [hlo-opt, --pipeline=pipelines/unknown_option.yaml]
  status: 1
  stderr: pipelines/unknown_option.err
- input: pipelines/padded.hlo
  name: bad_repeat
  run: [hlo-opt, --pipeline=pipelines/bad_repeat.yaml]
  status: 1
  stderr: pipelines/bad_repeat.err
- input: pipelines/padded.hlo
  name: bare_list
  run: [hlo-opt, --pipeline=pipelines/bare_list.yaml]
  status: 1
  stderr: pipelines/bare_list.err
- input: loops/carried.hlo
  name: -O is the file that it prints
  run: |
    hlo-opt --print-pipeline > "$tmp/default.yaml"
    hlo-opt --pipeline="$tmp/default.yaml" "$input" | cmp - <(hlo-opt -O "$input")
    hlo-opt --pipeline=<(echo 'passes: [{pipeline: default}]') "$input" | cmp - <(hlo-opt -O "$input")
- input: algsimp/shapes.hlo
  name: a pipe is a pipeline
  run: hlo-opt --passes=algsimp "$input" | hlo-opt --passes=cse | cmp - <(hlo-opt --passes=algsimp,cse "$input")
- input: pipelines/padded.hlo
  name: dumps and timing
  run: |
    hlo-opt --pipeline=pipelines/custom.yaml --xla_dump_to="$tmp/dumps" --xla_dump_hlo_pass_re='fold|ce$' \
      --time-passes "$input" 2>&1 > /dev/null | cut -c1-63
    ls "$tmp/dumps"
  stdout: pipelines/dumps.out
- input: pipelines/lowered.hlo
  name: the backend's steps are in one series of dumps, and in one table of times
  run: |
    hlo-opt --passes=dce --platform=cpu --verify=each --xla_dump_to="$tmp" --xla_dump_hlo_pass_re='.*' \
      --time-passes "$input" 2>&1 > /dev/null | grep -E '^(pass|total|map-inliner)' | cut -d' ' -f1
    hlo-opt "$input" | cmp - "$tmp"/*before_optimizations.txt
    ls "$tmp" | grep -E 'expand-for-cpu|\.0000\.|optimizations'
  stdout: pipelines/lowered.out
- input: pipelines/padded.hlo
  run: [hlo-opt, -O, --xla_dump_to=$tmp, "--xla_dump_hlo_pass_re=("]
  error: not a regular expression
- input: flatten-call-graph.hlo
  name: size limits
  run: |
    hlo-opt --pipeline=<(echo 'passes: [{pass: call-inliner, options: {max-instructions: 0}}]') "$input" | grep -c ' call('
    not hlo-opt --pipeline=<(echo 'passes: [{pass: flatten-call-graph, options: {max-instructions: 9}}]') "$input" 2>&1
  stdout: pipelines/limits.out
- input: reshape-mover.hlo
  name: -O settles on a long chain of rearrangements that do not cancel
  run: |
    {
      echo 'ENTRY main { v0 = f32[6,10] parameter(0)'
      for i in $(seq 100); do
        echo "t$i = transpose(v$((i - 1))), dimensions={1,0}  v$i = sine(f32[6,10] reshape(t$i))"
      done
      echo '}'
    } > "$tmp/chain.hlo"
    hlo-opt -O "$tmp/chain.hlo" 2>&1 | cmp - <(hlo-opt "$tmp/chain.hlo")
