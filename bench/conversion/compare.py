"""Compares two GGUF files, tensor by tensor and key by key. Exits with 1 if a tensor or a shared key differs.

    pip install gguf
    python bench/conversion/compare.py OURS.gguf THEIRS.gguf
"""
import hashlib
import sys

import gguf
import numpy as np

ours, theirs = (gguf.GGUFReader(path) for path in sys.argv[1:3])


def metadata(reader):
    return {key: (field.types, field.contents()) for key, field in reader.fields.items() if not key.startswith("GGUF.")}


def same_tensor(one, other):
    if one is None or other is None:
        return False
    same_kind = one.tensor_type == other.tensor_type and np.array_equal(one.shape, other.shape)
    return same_kind and np.array_equal(one.data.view(np.uint8), other.data.view(np.uint8))


our_tensors, their_tensors = ({tensor.name: tensor for tensor in reader.tensors} for reader in (ours, theirs))
names = sorted(our_tensors.keys() | their_tensors.keys())
wrong_tensors = [name for name in names if not same_tensor(our_tensors.get(name), their_tensors.get(name))]
print(f"{len(names) - len(wrong_tensors)} of {len(names)} tensors are the same, byte for byte")
for name in wrong_tensors[:10]:
    print(f"  {name} differs")
digest = hashlib.sha256()
for name in sorted(their_tensors):
    digest.update(their_tensors[name].data.view(np.uint8))
print("SHA-256 of their tensors, in order of name:", digest.hexdigest())

our_keys, their_keys = metadata(ours), metadata(theirs)
shared = sorted((our_keys.keys() & their_keys.keys()) - {"general.name"})
wrong_keys = [key for key in shared if our_keys[key] != their_keys[key]]
print(f"{len(shared) - len(wrong_keys)} of {len(shared)} shared keys are the same, leaving out the name")
for key in wrong_keys:
    print(f"  {key}: {str(our_keys[key][1])[:80]} against {str(their_keys[key][1])[:80]}")
print("Only ours:", ", ".join(sorted(our_keys.keys() - their_keys.keys())) or "none")
print("Only theirs:", ", ".join(sorted(their_keys.keys() - our_keys.keys())) or "none")
sys.exit(1 if wrong_tensors or wrong_keys else 0)
