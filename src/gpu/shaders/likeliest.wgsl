// Each row's log-sum-exp, then its `top` greatest logits with their tokens, in no order. A workgroup
// has one row. It follows reduce.wgsl.

struct Args {
    width: u32,
    top: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> logits: array<f32>;
@group(0) @binding(2) var<storage, read_write> found: array<u32>;

var<workgroup> taken: atomic<u32>;

// An integer that sorts as the float does.
fn ordered(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    return select(bits | 0x80000000u, ~bits, bits >= 0x80000000u);
}

fn take(list: u32, token: u32, logit: f32) {
    let place = atomicAdd(&taken, 1u);
    if place < args.top {
        found[list + 2u * place] = token;
        found[list + 2u * place + 1u] = bitcast<u32>(logit);
    }
}

@compute @workgroup_size(INVOCATIONS)
fn likeliest(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) own: u32) {
    let start = row.x * args.width;
    let list = row.x * (1u + 2u * args.top) + 1u;

    var most = -1e30;
    for (var token = own; token < args.width; token += INVOCATIONS) {
        most = max(most, logits[start + token]);
    }
    most = greatest_of_all(own, most);
    var total = 0.0;
    for (var token = own; token < args.width; token += INVOCATIONS) {
        total += exp(logits[start + token] - most);
    }
    total = sum_of_all(own, total);
    if own == 0u {
        found[list - 1u] = bitcast<u32>(most + log(total));
    }

    // Bit by bit, the highest bar that `top` logits still reach. One that exactly `top` reach will do.
    var bar = 0u;
    for (var bit = select(0u, 0x80000000u, args.top > 0u); bit > 0u; bit /= 2u) {
        var reaching = 0.0;
        for (var token = own; token < args.width; token += INVOCATIONS) {
            reaching += f32(ordered(logits[start + token]) >= (bar | bit));
        }
        let count = u32(sum_of_all(own, reaching));
        if count >= args.top {
            bar |= bit;
        }
        if count == args.top {
            break;
        }
    }

    // Those at the bar go last, since a tie may leave room for only some of them.
    for (var token = own; token < args.width && args.top > 0u; token += INVOCATIONS) {
        if ordered(logits[start + token]) > bar {
            take(list, token, logits[start + token]);
        }
    }
    workgroupBarrier();
    for (var token = own; token < args.width; token += INVOCATIONS) {
        if ordered(logits[start + token]) == bar {
            take(list, token, logits[start + token]);
        }
    }
}
