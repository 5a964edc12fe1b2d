// Prints [anchor, dump] for each named function under the working directory, by TypeScript's own parser.
const fs = require("fs");
const ts = require(process.argv[2]);

function dump(node) {
  if (ts.isParenthesizedExpression(node)) return dump(node.expression);
  if (ts.isParenthesizedTypeNode(node)) return dump(node.type);
  if (ts.isEmptyStatement(node)) return "";

  const parts = [node.kind, node.text, node.operator, node.token, node.flags & ts.NodeFlags.BlockScoped];
  ts.forEachChild(node, (child) => void parts.push(dump(child)));
  return `(${parts.filter((part) => part !== "").join(",")})`;
}

function isFunction(node) {
  return node && (ts.isFunctionExpression(node) || ts.isArrowFunction(node));
}

function* functions(source) {
  for (const statement of source.statements) {
    if (ts.isFunctionDeclaration(statement) && statement.name) {
      yield [statement.name.text, statement];
    } else if (ts.isClassDeclaration(statement) && statement.name) {
      for (const member of statement.members.filter(ts.isFunctionLike)) {
        if (member.name && ts.isComputedPropertyName(member.name)) continue;
        yield [`${statement.name.text}.${member.name?.text ?? "constructor"}`, member];
      }
    } else if (ts.isVariableStatement(statement)) {
      const [first, ...others] = statement.declarationList.declarations;
      if (!others.length && isFunction(first.initializer)) yield [first.name.getText(source), statement];
    } else if (ts.isExpressionStatement(statement) && isFunction(statement.expression.right)) {
      const name = statement.expression.left.getText(source);
      if (/^[\w.$]+$/.test(name) && name !== "module.exports") yield [name, statement];
    }
  }
}

const found = [];
for (const path of fs.readdirSync(".", { recursive: true }).sort()) {
  if (!/\.(js|ts)$/.test(path) || !fs.statSync(path).isFile()) continue;

  const source = ts.createSourceFile(path, fs.readFileSync(path, "utf8"), ts.ScriptTarget.Latest);
  for (const [name, node] of functions(source)) found.push([`${path}::${name}`, dump(node)]);
}
console.log(JSON.stringify(found));
