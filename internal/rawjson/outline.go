package rawjson

import "slices"

// Outline is the top of a document: an object's members, and the elements of its lists.
type Outline struct {
	// Members is empty unless the root is an object. Of duplicates the last wins.
	Members map[string]Part
	Root    Part
}

// Part is a value, with its first elements if it is a list.
type Part struct {
	Value
	Items []Value
}

// Split is [Check] that also finds the outline, in the same pass. It keeps at most so
// many elements of a root that is an array, and of the members that are named as lists.
func Split(data []byte, most int, lists ...string) (Outline, error) {
	var o Outline
	var end int
	v := Trim(data)
	if v.IsObject() {
		o.Root.Value, o.Members = v, map[string]Part{}
		end = v.scanObject(0, func(quoted Value, at int) int {
			name, keep := quoted.Text(), 0
			if slices.Contains(lists, name) {
				keep = most
			}
			part, end := v.scanPart(at, 1, keep)
			o.Members[name] = part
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
