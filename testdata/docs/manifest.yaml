- {name: examples, input: &pages "../../{README.md,docs/*.md,docs/*/*.md}", run: [../../scripts/check-examples]}
- {name: links, input: *pages, run: [../../scripts/check-links]}
- {name: the list of passes is current, run: [../../scripts/list-passes], stdout: ../../docs/pass-list.md}
- name: a wrong example is caught
  run: [../../scripts/check-examples, wrong.md]
  status: 1
  stderr: wrong.err
