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

- name: today's attributes, in both forms
  run: |
    sed 's/^  best = .*/&, metadata={metadata_payload="p"}/' ../text/today.hlo | hlo-opt > "$tmp/today.hlo"
    for stage in pb pbtxt; do hlo-opt --stage=$stage "$tmp/today.hlo" | hlo-opt 2>&1 | diff - "$tmp/today.hlo"; done
- {name: an unknown attribute is dropped, run: [hlo-opt, --allow-unknown-attributes, --stage=pb, ../text/unknown.hlo], status: 0, error: no place for an unknown attribute}
- name: replica groups are also where older readers look
  run: |
    echo 'HloModule m, replica_count=4 ENTRY e { x = f32[1] parameter(0)
      y = f32[2] all-gather(x), dimensions={0}, replica_groups=[2,2]<=[2,2]T(1,0) }' | hlo-opt --emit-proto |
      sed '/iota_collective_device_list {/,/}/d' | hlo-opt | grep -F 'replica_groups={{0,2},{1,3}}'

# Protos as text.
- {run: [hlo-opt, --emit-proto, snapshot.pb], stdout: scale.pbtxt}
- name: text round trip
  run: hlo-opt attributes.hlo -o "$tmp/a.pbtxt"; grep -q '^hlo_module {' "$tmp/a.pbtxt"; hlo-opt "$tmp/a.pbtxt" | diff - <(hlo-opt attributes.hlo)
- name: bare, with CRLF and a byte order mark
  run: (printf '\357\273\277'; sed '1d; $d; s/$/\r/' scale.pbtxt) | hlo-opt --emit-proto
  stdout: scale.pbtxt
- name: an unknown field is skipped
  run: "sed 's/^  name:.*/& nane { a: [1e+3, \"}\"] b < c: -d > }/' scale.pbtxt | hlo-opt --emit-proto"
  status: 0
  error: "no place for 'nane', which is dropped; did you mean 'name'?"
  stdout: scale.pbtxt
- {run: sed s/F32/F33/ scale.pbtxt | hlo-opt, error: "<stdin>:10:23: error: element_type has no value 'F33'"}
- {run: head -n 20 scale.pbtxt | hlo-opt, error: but the text ends}
- {run: "echo 'colour: 1' | hlo-opt", error: expected the text of a proto}
- {name: deep text, run: "{ echo 'name: \"m\"'; printf 'a {%.0s' {1..2000}; } | hlo-opt", error: deeper than the limit}

# Snapshots. jaxlib 0.10.2 dumped unoptimized.pb, which has its arguments after the message.
- {input: [snapshot.pb, snapshot.pbtxt], run: [hlo-run, --backend=interpreter], status: 0, stdout: snapshot.out, error: the results agree}
- name: another result
  run: sed 's/9, 25/9, 26/' snapshot.pbtxt | hlo-run --backend=interpreter
  error: "at [1,1]: 26 recorded, 25 computed"
- {name: within a tolerance, run: "sed 's/9, 25/9, 26/' snapshot.pbtxt | hlo-run --backend=interpreter --atol=1"}
- name: other inputs
  run: |
    hlo-run --backend=interpreter --force_fake_data snapshot.pb 2>&1 | cmp - <(hlo-run --backend=interpreter --random scale.pbtxt)
    hlo-run --backend=interpreter --input='{{0, 0}, {0, 2}}' snapshot.pb 2>&1 | grep -Fx 'f32[2,2] { { 0, 0 }, { 0, 4 } }'
- {input: unoptimized.pb, run: [hlo-run, --backend=interpreter], stdout: unoptimized.out}
- {run: head -c -3 unoptimized.pb | hlo-run, error: the file is cut short}
- name: arguments for each device
  run: |
    { cat scale.pbtxt
      printf 'partitions { arguments { shape { element_type: F32 dimensions: [2, 2] } f32s: [%s, 0, 0, 0] } }' 2 3
    } | hlo-run --backend=interpreter | grep -F 'device 1: f32[2,2] { { 9,'

- name: shards for each device
  run: |
    { hlo-opt scale.pbtxt | sed 's/parameter(0)/&, sharding={devices=[2,1]0,1}/' | hlo-opt --emit-proto
      printf 'partitions { arguments { shape { element_type: F32 dimensions: [1, 2] } f32s: [%s, 1] } }' 2 3
    } | hlo-run --backend=interpreter
  stdout: shards.out

- name: dumps in other forms
  run: |
    hlo-opt --passes=dce --xla_dump_to="$tmp" --xla_dump_hlo_as_proto --xla_dump_hlo_as_dot scale.pbtxt
    hlo-diff "$tmp/module_0000.scale.after_optimizations.hlo.pb" scale.pbtxt
    grep -q digraph "$tmp/module_0000.scale.before_optimizations.dot"
    not compgen -G "$tmp/*.txt"
- name: a serialized sharding in StableHLO
  run: |
    hlo-opt <<'END' | grep -qF 'sharding={devices=[1,2]0,1}'
    func.func @main(%x: tensor<2x2xf32> {mhlo.sharding = "\08\03\1A\02\01\02\22\02\00\01"}) { return }
    END
- name: other binary data is not taken for a proto
  run: printf '\b\0\1\2' | hlo-opt
  error: "<stdin>:1:1: error:"
