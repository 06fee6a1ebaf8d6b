"""Moves a run of a model's nodes into a local function or a branch, which changes no result."""

import onnx
from onnx import helper


def _function(m, model, nodes, made):
    """Some attributes come from the call, and some from the function's defaults."""
    name = m.name("F")
    taken = [x for x in dict.fromkeys(x for n in nodes for x in n.input) if x and x not in made]
    call = helper.make_node(name, taken, made, domain="local")
    function = helper.make_function("local", name, taken, made, nodes, model.opset_import)
    for attribute in (a for node in function.node for a in node.attribute):
        if attribute.type != attribute.GRAPH and m.chance():
            given = m.choice([call.attribute, function.attribute_proto]).add()
            given.CopyFrom(attribute)
            given.name = m.name("a")
            reference = {
                "name": attribute.name,
                "type": attribute.type,
                "ref_attr_name": given.name,
            }
            attribute.CopyFrom(onnx.AttributeProto(**reference))
    function.attribute.extend(a.name for a in call.attribute)
    model.functions.append(function)
    return [call]


def _branch(m, _, nodes, made):
    """The branch that is not taken could not be read."""
    ports = list(map(helper.make_empty_tensor_value_info, made))
    taken = helper.make_graph(nodes, "taken", [], ports)
    other = helper.make_graph([helper.make_node("Unheard", [], made)], "other", [], ports)
    truth, name = m.chance(), m.name("c")
    value = helper.make_tensor(name, onnx.TensorProto.BOOL, m.choice([[], [1]]), [truth])
    then, otherwise = (taken, other) if truth else (other, taken)
    return [
        helper.make_node("Constant", [], [name], value=value),
        helper.make_node("If", [name], made, then_branch=then, else_branch=otherwise),
    ]


def nested(m, plain):
    """A copy of the model that `m` grew."""
    model = onnx.ModelProto()
    model.CopyFrom(plain)
    model.opset_import.append(helper.make_opsetid("local", 1))
    nodes = list(plain.graph.node)
    for nest in m.choice([[_branch], [_function], [_function, _function], [_function, _branch]]):
        start = m.randrange(len(nodes))
        stop = m.randint(start + 1, len(nodes))
        made = [y for node in nodes[start:stop] for y in node.output]
        nodes[start:stop] = nest(m, model, nodes[start:stop], made)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model
