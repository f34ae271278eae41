"""Damage to bytes, and to the values that they encode."""

EDGES = [sign * 2**bits + step for bits in (0, 7, 8, 16, 31, 32, 62) for sign in (1, -1) for step in (-1, 0)]
EDGES += [2**63 - 1, -(2**63), 2**64 - 1]


def mutate_bytes(data, rng, tokens=(b"\0", b"\xff", b"\x80")):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at, length = rng.randrange(len(data) + 1), rng.choice([1, 1, 2, 8])
        match rng.randrange(7):
            case 0 | 1 if at < len(data):
                data[at] ^= 1 << rng.randrange(8)
            case 2:
                data[at : at + length] = rng.randbytes(length)
            case 3:
                del data[at : rng.choice([at + length] * 5 + [None])]
            case 4:
                source = rng.randrange(len(data) + 1)
                data[at : at + length] = data[source : source + length]
            case 5:
                data[at:at] = rng.choice(tokens)
            case _:
                token = rng.choice(tokens)
                data[at : at + len(token)] = token
    return bytes(data)


def mutate_tree(tree, rng):
    """Changes one value in nested lists and dicts. Most changes keep its type, and so pass the parser."""
    holder, key = rng.choice(list(_places(tree)))
    value = holder[key]
    if rng.random() < 0.05 or value is None:
        holder[key] = rng.choice([None, 0, 1, rng.choice(EDGES), "", b"", [], {}, 0.5, True])
    elif isinstance(value, bool):
        holder[key] = not value
    elif isinstance(value, int):
        changed = rng.choice([value + 1, value - 1, value * 2, value // 2, -value, 0, rng.choice(EDGES)])
        holder[key] = min(max(changed, min(EDGES)), max(EDGES))
    elif isinstance(value, bytes) and value and rng.random() < 0.7:
        at = rng.randrange(len(value))
        holder[key] = value[:at] + bytes([rng.choice([*value[:8], 0, 1, 4, 255])]) + value[at + 1 :]
    elif isinstance(value, bytes):
        holder[key] = mutate_bytes(value, rng)
    elif isinstance(value, str):
        holder[key] = mutate_bytes(value.encode(), rng).decode(errors="replace")
    elif isinstance(value, list) and value:
        at = rng.randrange(len(value))
        value[at : at + 1] = rng.choice([[], [value[at]] * 2, [rng.choice(value)]])
    elif isinstance(value, dict) and value:
        del value[rng.choice(list(value))]


def _places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], list | dict):
            yield from _places(tree[key])
