- name: down to an instruction within a fusion within a loop
  run: hlo-reduce ../stat/loops.hlo -- ./needs ' exponential('; test ! -s "$tmp/invalid"
  stdout: nested.out
- name: a loop loses the state that does not matter
  run: hlo-reduce ../stat/loops.hlo -- ./needs ' while(' ' dot('; test ! -s "$tmp/invalid"
  stdout: loop.out
- name: a call keeps its shape with three instructions
  run: |
    cat > "$tmp/call" <<'END'
    f { p = f32[] parameter(0)  q = s32[] convert(p)  b = s32[2] broadcast(q), dimensions={}
        ROOT t = tuple(p, q, b) }
    ENTRY main { x = f32[] parameter(0)  ROOT y = call(x), to_apply=f }
    END
    hlo-reduce "$tmp/call" -- ./needs 's32[2]{0}) call(' | grep -c ' = ' | grep -x 3
- name: a start stays with its done
  run: hlo-reduce transfers.hlo -o "$tmp/small" -- ./needs ' send('; cat "$tmp/small" "$tmp/invalid"
  stdout: send.out
- name: another error is not the same failure
  run: |
    hlo-reduce transfers.hlo -- sh -c 'grep -q " add(" "$0" && echo error: bad add ||
                                       echo error: something else; exit 1' | grep ' add('
- name: a hang is a failure
  run: |
    hlo-reduce transfers.hlo --timeout=1 --max-tries=1 -- sh -c 'sleep 60' 2>&1 |
        grep 'ran for more than 1 s'
- name: an interrupt keeps the best so far
  run: |
    hlo-reduce transfers.hlo -o "$tmp/best" -- sh -c 'grep -q " send(" "$0" || exit 0
        grep -q " recv(" "$0" && exit 1
        test -f "$tmp/seen" || { touch "$tmp/seen"; exit 1; }
        kill -TERM $PPID; sleep 60' || echo $?
    hlo-opt "$tmp/best" | not grep ' recv('
  stdout: interrupted.out
- name: an invalid module
  run: |
    sed 's/sum = f32/sum = s32/' transfers.hlo > "$tmp/bad"
    not hlo-reduce "$tmp/bad" -- hlo-opt 2>&1 | grep -e --verify=false
    hlo-reduce "$tmp/bad" --verify=false -- hlo-opt | grep -c ' = ' | grep -x '[23]'
- {run: [hlo-reduce, transfers.hlo, --, "true"], error: does not fail}
- {run: [hlo-reduce, transfers.hlo, --match=xyz, --, "false"], error: does not match}
- {run: [hlo-reduce, transfers.hlo], status: 2}
- {input: transfers.hlo, run: [hlo-reduce, --extract=send, --depth=2], stdout: extract.out}
- {input: transfers.hlo, run: [hlo-reduce, --extract=scald], error: "did you mean 'scaled'?"}
- name: an extract runs
  run: |
    hlo-reduce ../stat/loops.hlo --extract=%act | hlo-run --backend=interpreter --random | grep -F 'f32[8,8]'
    hlo-reduce transfers.hlo --extract=scaled | hlo-run --backend=interpreter --random | grep -F 'f32[4]'
