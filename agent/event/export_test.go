package event

// Types makes a blank event of each registered type.
var Types = types
