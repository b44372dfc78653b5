package rawjson

// Outline is the top of a document: an object's members, and the elements of the arrays at or just below its root.
type Outline struct {
	// Members is empty unless the root is an object. Of duplicates the last wins.
	Members map[string]Part
	Root    Part
}

// Part is a value, with its first elements if it is an array.
type Part struct {
	Value
	Items []Value
}

// Split is [Check] that also finds the outline, in the same pass. It keeps at most so many elements of an array.
func Split(data []byte, most int) (Outline, error) {
	var o Outline
	var end int
	v := Trim(data)
	if v.IsObject() {
		o.Root.Value, o.Members = v, map[string]Part{}
		end = v.scanObject(0, func(name Value, at int) int {
			part, end := v.scanPart(at, 1, most)
			o.Members[name.Text()] = part
			return end
		})
	} else {
		o.Root, end = v.scanPart(0, 0, most)
	}
	if end != len(v) {
		return Outline{}, diagnose(data)
	}
	return o, nil
}

func (v Value) scanPart(start, depth, most int) (p Part, end int) {
	if v.byteAt(start) != '[' {
		end = v.scanValue(start, depth)
	} else {
		end = v.scanList(start, ']', func(at int) int {
			end := v.scanValue(at, depth+1)
			if end != invalid && len(p.Items) < most {
				p.Items = append(p.Items, v[at:end])
			}
			return end
		})
	}
	p.Value = v[start:max(start, end)]
	return p, end
}
