'use strict';

var execFileSync = require('child_process').execFileSync;
var test = require('tape');
var parse = require('../').parse;
var quote = require('../').quote;

// Asking a real shell accepts every right spelling of an empty argument.
function readByShell(list) {
	var script = 'for word in ' + quote(list) + '; do printf "%s\\n" "$word"; done';
	return execFileSync('sh', ['-c', script], { encoding: 'utf8' }).split('\n').slice(0, -1);
}

test('a shell gets a lone empty argument', function (t) {
	t.deepEqual(readByShell(['']), ['']);
	t.end();
});

test('a shell gets each empty argument in its place', function (t) {
	var list = ['', 'a', '', '', 'b c', ''];
	t.deepEqual(readByShell(list), list);
	t.end();
});

test('parse reads an empty argument back', function (t) {
	var list = ['echo', '', 'a b', ''];
	t.deepEqual(parse(quote(list)), list);
	t.end();
});

test('an empty list stays empty', function (t) {
	t.equal(quote([]), '');
	t.end();
});

test('other falsy values are not empty arguments', function (t) {
	t.equal(quote([0, false, null, undefined, NaN]), '0 false null undefined NaN');
	t.end();
});

test('blanks and quotation marks are not empty arguments', function (t) {
	var list = [' ', "''", '""'];
	t.deepEqual(readByShell(list), list);
	t.end();
});
