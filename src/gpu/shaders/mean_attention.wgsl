// Attention's weights averaged over heads, for rollout. An invocation has one key and four queries.

struct Args {
    rows: u32,
    first_row: u32,
    query_heads: u32,
    key_heads: u32,
    quads: u32,
    scale: f32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> qkv: array<vec4f>;
@group(0) @binding(2) var<storage, read> totals: array<f32>;
@group(0) @binding(3) var<storage, read_write> mean: array<f32>;

@compute @workgroup_size(8, 8)
fn mean_attention(@builtin(global_invocation_id) own: vec3u) {
    if own.x >= args.rows {
        return;
    }
    let first = args.first_row + 4u * own.y;
    let rows = min(vec4(first) + vec4(0u, 1u, 2u, 3u), vec4(args.rows - 1u));
    let stride = (args.query_heads + 2u * args.key_heads) * args.quads;
    var weights = vec4f();
    for (var head = 0u; head < args.query_heads; head++) {
        let key = own.x * stride + (args.query_heads + head / (args.query_heads / args.key_heads)) * args.quads;
        var scores = vec4f();
        for (var quad = 0u; quad < args.quads; quad++) {
            let at = rows * stride + head * args.quads + quad;
            scores += qkv[key + quad] * mat4x4f(qkv[at.x], qkv[at.y], qkv[at.z], qkv[at.w]);
        }
        let at = rows * args.query_heads + head;
        weights += exp(scores * args.scale - vec4(totals[at.x], totals[at.y], totals[at.z], totals[at.w]));
    }
    for (var row = 0u; row < 4u && first + row < args.rows; row++) {
        mean[(first + row) * args.rows + own.x] = weights[row] / f32(args.query_heads);
    }
}
