here=$PWD
cd "$tmp"
refuse() {
    not hlo-run "$here/dense.hlo" --inputs=f 2>&1
}
# header JSON BYTES: a .safetensors file with that many bytes of data.
header() {
    printf "\\x$(printf %02x ${#1})\\0\\0\\0\\0\\0\\0\\0%s%$2s" "$1" '' > f
}
# patch OFFSET BYTES: x.npz, with those bytes there.
patch() {
    cp "$here/x.npz" f
    printf "$2" | dd of=f bs=1 seek="$1" conv=notrunc status=none
}

: > f; refuse
head -c 20 "$here/dense.safetensors" > f; refuse
head -c -1 "$here/dense.safetensors" > f; refuse
header '{"a":{"dtype":"F32","shape":[250000000000],"data_offsets":[0,1000000000000]}}' 4; refuse
header '{"a":{"dtype":"F32","shape":[250000000000],"data_offsets":[0,4]}}' 4; refuse
header '{"a":{"dtype":"F32","shape":[-1],"data_offsets":[0,4]}}' 4; refuse
header '{"a":{"dtype":"F7","shape":[],"data_offsets":[0,4]}}' 4; refuse
entry='{"dtype":"F32","shape":[],"data_offsets":[0,4]}'
header "{\"a\":$entry,\"b\":$entry}" 4; refuse
header '{"a":' 0; refuse | cut -d: -f1-4

head -c -30 "$here/dense.npz" > f; refuse
directory=$(grep -abo "PK$(printf '\1\2')" "$here/x.npz" | cut -d: -f1)
patch $((directory + 27)) '\x7f'; refuse # Its size.
patch $((directory - 1)) '\x7f'; refuse  # Its last element.
