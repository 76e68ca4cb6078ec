- include: run_lines.hlo
- {name: failures are explained, run: [hlo-test, suite/failing.yaml], status: 1, stdout: failing.out}
- {name: mistakes are located, run: [hlo-test, suite/mistakes.yaml], status: 1, stderr: mistakes.err}
- {run: [hlo-test, suite/failing.yaml, --filter=nothing], error: no case matches}
- {run: [hlo-test, suite/failing.yaml, --filter=skipped], error: every case was skipped}
- {run: [hlo-test, suite/scale.hlo], error: "has no RUN: line"}
- {run: [hlo-test, $tmp], error: found no case}
- name: JUnit
  run: |
    not hlo-test suite/failing.yaml --filter='script|skipped' --junit="$tmp/r.xml" > /dev/null
    sed 's/ time="[0-9.]*"//' "$tmp/r.xml"
  stdout: junit.out
- name: updating writes only what differs
  run: |
    cp -R suite "$tmp/it's a [folder]"; cd "$tmp"/it*
    not hlo-test passing.yaml > /dev/null
    hlo-test --update passing.yaml
    sed -i 's/twos/renamed/g' scale.hlo
    hlo-test --update passing.yaml
    sed -i 's/$/\r/' golden/*.txt passing.yaml
    cd ..; hlo-test it*/passing.yaml
  stdout: update.out
- name: two cases cannot update one golden
  run: |
    cd "$tmp"; printf -- '- {run: [echo, %s], stdout: x}\n' a b > m.yaml
    hlo-test --update --jobs=1 m.yaml >&2
  error: which another case also names
- name: paths in RUN lines stay one word
  run: |
    mkdir "$tmp/a 'b' \$(c)"; cp run_lines.hlo "$tmp"/a*
    TMPDIR=$(echo "$tmp"/a*) hlo-test "$tmp" | grep -x '1 passed, 0 failed'
- {input: two_devices.hlo, arguments: --backend=interpreter, results: [0, 1, 1, 1]}

- name: a negation that YAML would drop is refused
  run: |
    echo '- run: ! grep -q x /dev/null' > "$tmp/m.yaml"; hlo-test "$tmp/m.yaml"
  error: "m.yaml:1:8: error: YAML reads this ! as a tag"
- &crash {name: not --crash in a manifest, run: "not --crash sh -c 'kill -TERM $$'; exit 3", status: 3}
- {<<: *crash, name: a case's own keys win over merged ones, run: exit 3}
- name: conditions
  run: |
    cd "$tmp"
    case_with() { printf '// RUN: %s\n// %s: %s\n' "$2" "$3" "$4" > "$1.hlo"; }
    case_with 1-runs true REQUIRES 'sh && !absent, (absent || hlo-opt)'
    case_with 2-skips false REQUIRES 'absent || !(sh)'
    case_with 3-runs true UNSUPPORTED 'absent, false'
    case_with 4-skips false UNSUPPORTED 'absent, system-linux'
    case_with 5-fails-as-known false XFAIL '*'
    case_with 6-should-fail true XFAIL '*'
    case_with 7-fails false XFAIL absent
    not hlo-test --verbose . | grep -v '^  '
    case_with 8-malformed true REQUIRES 'sh &&'
    not hlo-test 8-malformed.hlo 2>&1
  stdout: conditions.out
- name: JUnit's names are distinct, and a mistake replaces an old report
  run: |
    cd "$tmp"; printf -- '- {name: a, run: [echo]}\n%.0s' 1 2 > m.yaml
    hlo-test m.yaml --junit=r.xml; grep -q 'name="a #2"' r.xml
    echo '- {typo: 1}' >> m.yaml
    not hlo-test m.yaml --junit=r.xml; grep -q 'failures="1"' r.xml; grep -q typo r.xml
- {run: hlo-test run_lines.hlo > /dev/full, error: cannot write standard output}
- {run: hlo-test --list run_lines.hlo > /dev/full, error: cannot write standard output}
- name: nothing outlives a time limit
  needs: [flock, setsid]
  run: |
    cd "$tmp"; cat > m.yaml <<'END'
    - timeout: 1
      run: exec 9> lock; flock 9; (setsid sleep 100 &); env -i setsid sleep 100 & timeout 100 sleep 100
    END
    not hlo-test m.yaml; flock -w 20 lock true
