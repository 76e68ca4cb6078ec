- {name: status, run: [sh, -c, "echo why >&2; exit 3"]}
- {name: crash, run: [sh, -c, "kill -TERM $$"], status: 143}
- {name: timeout, run: [sleep, 60], timeout: 0.05}
- {name: no program, run: [no-such-program]}
- {name: missing golden, run: [echo], stdout: absent.out}
- {name: text, run: [sed, "s/x/z/", scale.hlo], stdout: scale.hlo}
- {name: error, run: "echo a message >&2; exit 1", error: another message}
- {name: structure, input: scale.hlo, passes: dce, golden: shift.hlo}
- {name: budget, input: scale.hlo, budgets: [no negate, flops <= 6]}
- name: numbers
  input: scale.hlo
  arguments: [--backend=interpreter, "{1, 2, 3}"]
  results: "{2, 4.01, 6}"
  rtol: 1e-3
- {name: "a script stops <at once> & fails", run: "false | true; echo unreached"}
- {name: skipped, run: [false], needs: no-such-program}
- {name: no feature, run: "echo built without it >&2; exit 1", skip-on: built without}
- include: second_line_fails.hlo
