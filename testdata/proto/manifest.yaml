- name: read-from-xla
  run: diff <(hlo-opt attributes.pb) <(hlo-opt attributes.hlo)
- name: round-trip
  run: |
    for file in attributes.hlo ../devices/results/{group_modes,inner_axes,pipelined}.hlo ../devices/host/echo.hlo; do
      hlo-opt --stage=pb "$file" | hlo-opt --format=pb | diff - <(hlo-opt "$file")
    done
- name: scheduled
  run: |
    sed 's/^HloModule.*/&, is_scheduled=true/' ../devices/pipeline/single.hlo >"$tmp/scheduled.hlo"
    hlo-opt --stage=pb "$tmp/scheduled.hlo" | hlo-opt --format=pb | diff - <(hlo-opt "$tmp/scheduled.hlo")
- name: run
  run: |
    hlo-opt --stage=pb ../devices/results/reducers.hlo -o "$tmp/reducers.pb"
    hlo-run --backend=interpreter "$tmp/reducers.pb"
  stdout: ../devices/results/reducers.out
- name: cut-short
  run: head -c 1000 attributes.pb | hlo-opt --format=pb
  error: "the proto is cut short in instruction '"
- name: text-as-proto
  run: tail -n +2 attributes.hlo | hlo-opt --format=pb
  error: this is HLO text
- name: older-form
  run: [hlo-opt, --stage=pb, ../devices/results/placed_2018.hlo]
  error: a proto cannot hold this older form of send; add --passes=upgrade

- name: a withdrawn opcode is not written
  run: |
    echo 'ENTRY e { p = pred[] parameter(0) t = (s32[]) parameter(1) s = (s32[]) tuple-select(p, t, t) }' |
      hlo-opt --stage=pb
  error: older form of tuple-select

- name: content tells the form, and not the name
  run: |
    cp attributes.hlo "$tmp/text.pbtxt"; cp attributes.hlo "$tmp/text.pb"; cp attributes.pb "$tmp/proto.hlo"
    { echo; cat attributes.hlo; } >"$tmp/line-feed.pb"
    for file in "$tmp"/*; do hlo-opt <"$file" | diff - <(hlo-opt "$file"); hlo-diff "$file" attributes.hlo; done
