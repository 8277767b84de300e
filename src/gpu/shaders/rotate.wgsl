// Rotates queries and keys by their positions, and appends keys and values to the memory. An
// invocation has one value of qkv.

struct Args {
    query_heads: u32,
    key_heads: u32,
    size: u32,
    remembered: u32,
    scale: f32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> qkv: array<f32>;
// The cosine and sine of each row's angles.
@group(0) @binding(2) var<storage, read> turns: array<vec2f>;
@group(0) @binding(3) var<storage, read_write> queries: array<f32>;
@group(0) @binding(4) var<storage, read_write> memory: array<f32>;

@compute @workgroup_size(64)
fn rotate(@builtin(global_invocation_id) own: vec3u) {
    let query_width = args.query_heads * args.size;
    let key_width = args.key_heads * args.size;
    if own.x >= query_width + 2u * key_width {
        return;
    }
    let at = own.y * (query_width + 2u * key_width) + own.x;
    var value = qkv[at];
    if own.x < query_width + key_width {
        let pairs = args.size / 2u;
        let turn = turns[own.y * pairs + own.x % pairs];
        if own.x % args.size < pairs {
            value = value * turn.x - qkv[at + pairs] * turn.y;
        } else {
            value = value * turn.x + qkv[at - pairs] * turn.y;
        }
    }
    if own.x < query_width {
        queries[own.y * query_width + own.x] = value * args.scale;
    } else {
        memory[(args.remembered + own.y) * 2u * key_width + own.x - query_width] = value;
    }
}
