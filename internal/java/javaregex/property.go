package javaregex

import (
	"strings"
	"unicode"
)

// Ranges, as spans reads them.
const (
	horizontalSpace = "  \t\t\u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000"
	verticalSpace   = "\n\r\u0085\u0085\u2028\u2029"
	lineEnds        = "\n\n\r\r\u0085\u0085\u2028\u2029"
)

func dot(f flags) runeSet {
	switch {
	case f.has(dotAll):
		return runeSet{}.inverse()
	case f.has(unixLines):
		return spans("\n\n").inverse()
	default:
		return spans(lineEnds).inverse()
	}
}

var asciiClasses = map[string]string{
	"Lower": "az", "Upper": "AZ", "Alpha": "azAZ", "Digit": "09", "Alnum": "azAZ09", "Word": "azAZ09__",
	"Punct": "!/:@[`{~", "Graph": "!~", "Print": " ~", "Blank": "  \t\t", "Cntrl": "\x00\x1f\x7f\x7f",
	"XDigit": "09afAF", "Space": "\t\r  ",
}

// posixClass returns a class that is ASCII unless (?U) is on, or nil.
func posixClass(name string, f flags) runeSet {
	switch {
	case f.has(unicodeClasses):
		return unicodeClass(strings.ToUpper(name), f)
	case f.has(ignoreCase) && (name == "Lower" || name == "Upper"):
		name = "Alpha"
	}
	return spans(asciiClasses[name])
}

// propertyClass returns what \p{name} stands for, or nil.
func propertyClass(name string, f flags) runeSet {
	if key, value, ok := strings.Cut(name, "="); ok {
		switch strings.ToLower(key) {
		case "sc", "script":
			return script(value)
		case "blk", "block":
			return block(value)
		case "gc", "general_category":
			return category(value, f)
		}
		return nil
	}
	if rest, ok := strings.CutPrefix(name, "In"); ok {
		return block(rest)
	}
	if rest, ok := strings.CutPrefix(name, "Is"); ok {
		return firstKnown(unicodeClass(strings.ToUpper(rest), f), category(rest, f), script(rest))
	}
	return firstKnown(posixClass(name, f), category(name, f))
}

func firstKnown(sets ...runeSet) runeSet {
	for _, set := range sets {
		if set != nil {
			return set
		}
	}
	return nil
}

// category returns a general category, or a class named after a method of java.lang.Character.
func category(name string, f flags) runeSet {
	switch name {
	case "Lu", "Ll", "Lt":
		if f.has(ignoreCase) {
			name = "LC"
		}
	case "ASCII":
		return spans("\x00\x7f")
	case "L1":
		return spans("\x00\u00ff")
	case "all":
		return runeSet{}.inverse()
	case "LD", "javaLetterOrDigit":
		return fromTables(unicode.L, unicode.Nd)
	case "javaLowerCase", "javaUpperCase", "javaTitleCase", "javaAlphabetic", "javaIdeographic", "javaLetter", "javaDigit":
		return unicodeClass(strings.ToUpper(strings.TrimPrefix(name, "java")), f)
	case "javaDefined":
		return unicodeClass("ASSIGNED", f)
	case "javaISOControl":
		name = "Cc"
	case "javaSpaceChar":
		name = "Z"
	case "javaWhitespace":
		return union(fromTables(unicode.Z), spans("\t\r\x1c\x1f")).without(spans("\u00a0\u00a0\u2007\u2007\u202f\u202f"))
	}
	if table := unicode.Categories[name]; table != nil {
		return fromTables(table)
	}
	return nil
}

// unicodeClass returns a binary property, or the Unicode form of a POSIX class, by its name in capitals.
func unicodeClass(name string, f flags) runeSet {
	lower := []*unicode.RangeTable{unicode.Ll, unicode.Other_Lowercase}
	upper := []*unicode.RangeTable{unicode.Lu, unicode.Other_Uppercase}
	title := []*unicode.RangeTable{unicode.Lt}
	if f.has(ignoreCase) {
		lower = append(append(lower, upper...), title...)
		upper, title = lower, lower
	}
	switch strings.ReplaceAll(name, "_", "") {
	case "LOWERCASE", "LOWER":
		return fromTables(lower...)
	case "UPPERCASE", "UPPER":
		return fromTables(upper...)
	case "TITLECASE":
		return fromTables(title...)
	case "ALPHABETIC", "ALPHA":
		return fromTables(unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase)
	case "ALNUM":
		return union(unicodeClass("ALPHA", f), fromTables(unicode.Nd))
	case "WORD":
		return union(unicodeClass("ALNUM", f), fromTables(unicode.M, unicode.Pc, unicode.Join_Control))
	case "LETTER":
		return fromTables(unicode.L)
	case "DIGIT":
		return fromTables(unicode.Nd)
	case "HEXDIGIT", "XDIGIT":
		return fromTables(unicode.Nd, unicode.Hex_Digit)
	case "IDEOGRAPHIC":
		return fromTables(unicode.Ideographic)
	case "PUNCTUATION", "PUNCT":
		return fromTables(unicode.P)
	case "CONTROL", "CNTRL":
		return fromTables(unicode.Cc)
	case "WHITESPACE", "SPACE":
		return fromTables(unicode.White_Space)
	case "BLANK":
		return union(fromTables(unicode.Zs), spans("\t\t"))
	case "GRAPH":
		return fromTables(unicode.Z, unicode.Cc, unicode.Cs, unicode.Cn).inverse()
	case "PRINT":
		return union(unicodeClass("GRAPH", f), fromTables(unicode.Zs))
	case "JOINCONTROL":
		return fromTables(unicode.Join_Control)
	case "NONCHARACTERCODEPOINT":
		return fromTables(unicode.Noncharacter_Code_Point)
	case "ASSIGNED":
		return fromTables(unicode.Cn).inverse()
	}
	return nil
}

func script(name string) runeSet {
	for known, table := range unicode.Scripts {
		if strings.EqualFold(known, name) {
			return fromTables(table)
		}
	}
	return nil
}

// blocks holds the Unicode blocks that are supported. Go has no table of them.
var blocks = map[string]string{
	"BASICLATIN": "\x00\x7f", "LATIN1SUPPLEMENT": "\u0080\u00ff", "LATINEXTENDEDA": "\u0100\u017f",
	"COMBININGDIACRITICALMARKS": "\u0300\u036f", "GREEK": "\u0370\u03ff", "CYRILLIC": "\u0400\u04ff",
	"HEBREW": "\u0590\u05ff", "ARABIC": "\u0600\u06ff", "DEVANAGARI": "\u0900\u097f", "THAI": "\u0e00\u0e7f",
	"GENERALPUNCTUATION": "\u2000\u206f", "CJKSYMBOLSANDPUNCTUATION": "\u3000\u303f", "HIRAGANA": "\u3040\u309f",
	"KATAKANA": "\u30a0\u30ff", "CJKUNIFIEDIDEOGRAPHSEXTENSIONA": "\u3400\u4dbf", "CJKUNIFIEDIDEOGRAPHS": "\u4e00\u9fff",
	"HANGULSYLLABLES": "\uac00\ud7af", "CJKCOMPATIBILITYIDEOGRAPHS": "\uf900\ufaff",
	"HALFWIDTHANDFULLWIDTHFORMS": "\uff00\uffef", "EMOTICONS": "\U0001f600\U0001f64f",
}

func block(name string) runeSet {
	return spans(blocks[strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToUpper(name))])
}
