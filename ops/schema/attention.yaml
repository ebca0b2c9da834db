namespace: shunt
includes: [shunt/ops/shapes/attention.h]
operators:

- func: scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor
  doc: The values, weighted by the softmax of the scaled products of each query with the keys. A query that may see no key gives zeros.
  dispatch:
    CompositeImplicitAutograd: scaled_dot_product_attention
    CompositeImplicitAutogradNestedTensor: scaled_dot_product_attention_nested
  samples: ["f32[2,2], f32[3,2], f32[3,1], f32[2,3]", "f32[2,8,2], f32[1,3,2], f32[1,3,2], is_causal=True, enable_gqa=True", "f32[1,1,8,1], f32[1,1,2,1], f32[1,1,2,2], bool[8,2]", "f32[2,2], f32[2,2], f32[2,2], dropout_p=0.3"]

- func: _attention(Tensor query, Tensor key, Tensor value, Tensor? bias, bool is_causal, float scale) -> (Tensor output, Tensor logsumexp)
  doc: Attention on [batch, heads, length, features], with a bias added to the scores, and the logsumexp of each query's scores. Heads may share keys and values.
  shape: attention_shape(query, key, value, bias)
  dispatch:
    CompositeExplicitAutograd: attention
    CPU: attention
    CompositeImplicitAutogradNestedTensor: attention_nested
    NestedTensorCPU: attention_nested
  grad:
    query, key, value: _attention_backward(grad, query, key, value, bias, result, result1, is_causal, scale)
  samples: ["f32[1,2,3,2], f32[1,1,4,2], f32[1,1,4,3], None, True, 0.5", "f32[1,2,3,2], f32[1,1,4,2], f32[1,1,4,3], f32[3,4], False, 1."]

- func: _attention_backward(Tensor grad_output, Tensor query, Tensor key, Tensor value, Tensor? bias, Tensor output, Tensor logsumexp, bool is_causal, float scale) -> (Tensor, Tensor, Tensor)
  doc: The gradients of _attention for its query, key and value, given the results that it gave.
  dispatch:
    CompositeImplicitAutograd: attention_backward
    CPU: attention_backward
    CompositeImplicitAutogradNestedTensor: attention_backward_nested
    NestedTensorCPU: attention_backward_nested
  samples: ["f32[1,1,0,2], f32[1,1,0,2], f32[1,1,2,2], f32[1,1,2,2], None, f32[1,1,0,2], f32[1,1,0], False, 1."]
