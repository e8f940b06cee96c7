"""Our plain nodes as ONNX's own, written in place: a forest's lists have millions of entries."""

from typing import Any

from onnx import AttributeProto, GraphProto, helper

from bunrui.numerics.onnx_builder import Body, Node


def add_nodes(graph: GraphProto, nodes: list[Node], real: int) -> None:
    for node in nodes:
        proto = graph.node.add(op_type=node.kind, input=node.inputs, output=node.outputs)
        for name, value in sorted(node.attributes.items()):
            if name == "domain":
                proto.domain = value
            else:
                _fill(proto.attribute.add(name=name), value, real)


def _fill(attribute: AttributeProto, value: Any, real: int) -> None:
    """`helper.make_attribute` would look at each entry of a list twice, in Python."""
    kinds = set(map(type, value)) if isinstance(value, list) else None
    if kinds == {int}:
        attribute.type = AttributeProto.INTS
        attribute.ints.extend(value)
    elif kinds == {float}:
        attribute.type = AttributeProto.FLOATS
        attribute.floats.extend(value)
    elif kinds == {str}:
        attribute.type = AttributeProto.STRINGS
        attribute.strings.extend(map(str.encode, value))
    elif isinstance(value, Body):
        given, made = ([helper.make_tensor_value_info(end, real, [None])] for end in value[1:])
        attribute.type = AttributeProto.GRAPH
        attribute.g.CopyFrom(helper.make_graph([], "row", given, made))
        add_nodes(attribute.g, value.nodes, real)
    else:
        attribute.CopyFrom(helper.make_attribute(attribute.name, value))
