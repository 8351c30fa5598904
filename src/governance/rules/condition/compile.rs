//! From CEL source to an [`Expr`], refusing whatever evaluation would not understand.

use std::ops::Range;

use cel::common::ast::{self, CallExpr, EntryExpr, LiteralValue, SourceInfo, operators as symbol};
use cel::{Env, IdedExpr, ParseErrors};

use super::escapes::Escapes;
use super::expr::{Expr, Loop};
use super::functions::Function;
use super::operators::Operator;
use super::pattern::{Pattern, PatternMemory};
use super::value::Kind;
use super::{Condition, Value, Variable, check};
use crate::domain::Invalid;
use crate::domain::text::quoted;

const MAX_SOURCE_BYTES: usize = 16 * 1024;
/// Evaluation recurses once for each level, on the caller's stack.
const MAX_DEPTH: u16 = 32;

impl Condition {
    /// The stack that [`Self::compile`] needs: the parser's frames are large.
    pub const COMPILE_STACK_BYTES: usize = 64 * 1024 * 1024;

    /// `toml_string` is `source` as the file has it, with its quotes and escapes.
    pub fn compile(
        source: &str,
        toml_string: &str,
        pattern_memory: &mut PatternMemory,
    ) -> Result<Self, Invalid> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(Invalid(format!("a condition is at most {MAX_SOURCE_BYTES} bytes")));
        }
        // An empty environment expands no macros, so `has` and `exists` arrive as plain calls.
        let parser = Env::default().parser().enable_optional_syntax(false);
        let parser = parser.max_recursion_depth(MAX_DEPTH);
        let (tree, source_info) = parser.parse_with_source_info(source).map_err(syntax_error)?;
        let mut compiler = Compiler {
            source_info,
            escapes: Escapes::new(source, toml_string),
            pattern_memory,
            variables: Vec::new(),
            elements: Vec::new(),
            depth: 0,
        };
        let expr = compiler.expr(&tree)?;
        check::boolean(&expr)?;
        Ok(Self { expr, variables: compiler.variables })
    }
}

fn too_deep() -> Invalid {
    Invalid(format!("a condition nests at most {MAX_DEPTH} levels deep"))
}

fn syntax_error(errors: ParseErrors) -> Invalid {
    // The parser reports this one as a debug dump of its own error.
    if errors.errors.iter().any(|error| error.msg.contains("Recursion limit")) {
        return too_deep();
    }
    let Some(error) = errors.errors.first() else { return Invalid::new("bad CEL") };
    let (line, column) = error.pos;
    // The lexer quotes a string up to the first escape that CEL does not define.
    let is_bad_escape = error.msg.contains("token recognition") && error.msg.contains('\\');
    let advice = if is_bad_escape { r#" (write a pattern as a raw string: r"\d")"# } else { "" };
    Invalid(format!("bad CEL at {line}:{column} of the condition{advice}: {}", error.msg))
}

struct Compiler<'a> {
    source_info: SourceInfo,
    escapes: Escapes<'a>,
    pattern_memory: &'a mut PatternMemory,
    variables: Vec<Variable>,
    /// What each enclosing loop calls its element.
    elements: Vec<&'a str>,
    depth: u16,
}

impl<'a> Compiler<'a> {
    fn expr(&mut self, node: &'a IdedExpr) -> Result<Expr, Invalid> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep());
        }
        self.depth += 1;
        let expr = match &node.expr {
            ast::Expr::Literal(literal) => {
                if let LiteralValue::String(text) = literal {
                    self.escapes.check_literal(self.get_span(node)?, text, false)?;
                }
                Expr::Constant(constant(literal)?)
            }
            ast::Expr::Ident(name) => self.name(name)?,
            ast::Expr::Select(select) => {
                Expr::Field(self.boxed(&select.operand)?, select.field.as_str().into())
            }
            ast::Expr::List(list) => self.list(&list.elements)?,
            ast::Expr::Map(map) => self.map(map)?,
            ast::Expr::Call(call) => self.call(call)?,
            _ => return Err(Invalid::new("message types are not supported")),
        };
        self.depth -= 1;
        check::node(&expr)?;
        Ok(expr)
    }

    /// The byte range of a literal in the condition.
    fn get_span(&self, literal: &IdedExpr) -> Result<Range<usize>, Invalid> {
        let offsets = self.source_info.offset_for(literal.id);
        let (first, last) = offsets.ok_or_else(|| Invalid::new("a literal has no position"))?;
        Ok(first as usize..last as usize + 1)
    }

    fn compile_pattern(&mut self, node: &IdedExpr) -> Result<Box<Pattern>, Invalid> {
        let ast::Expr::Literal(LiteralValue::String(source)) = &node.expr else {
            return Err(Invalid::new("the pattern of matches must be a string literal"));
        };
        self.escapes.check_literal(self.get_span(node)?, source, true)?;
        Pattern::compile(source, self.pattern_memory).map(Box::new)
    }

    fn boxed(&mut self, node: &'a IdedExpr) -> Result<Box<Expr>, Invalid> {
        self.expr(node).map(Box::new)
    }

    fn pair(&mut self, a: &'a IdedExpr, b: &'a IdedExpr) -> Result<Box<[Expr; 2]>, Invalid> {
        Ok(Box::new([self.expr(a)?, self.expr(b)?]))
    }

    fn name(&mut self, name: &str) -> Result<Expr, Invalid> {
        if let Some(depth) = self.elements.iter().rposition(|element| *element == name) {
            Ok(Expr::Element(depth))
        } else if let Some(variable) = Variable::named(name) {
            if !self.variables.contains(&variable) {
                self.variables.push(variable);
            }
            Ok(Expr::Variable(variable))
        } else if let Some(kind) = Kind::named(name) {
            Ok(Expr::Constant(Value::Type(kind)))
        } else {
            Err(Invalid(format!(
                "unknown variable {}: there are {}",
                quoted(name),
                Variable::NAMES
            )))
        }
    }

    fn list(&mut self, nodes: &'a [IdedExpr]) -> Result<Expr, Invalid> {
        let items = nodes.iter().map(|node| self.expr(node)).collect::<Result<Vec<_>, _>>()?;
        let constants = items.iter().map(|item| match item {
            Expr::Constant(value) => Some(value.clone()),
            _ => None,
        });
        Ok(match constants.collect() {
            Some(values) => Expr::Constant(Value::List(values)),
            None => Expr::List(items),
        })
    }

    fn map(&mut self, node: &'a ast::MapExpr) -> Result<Expr, Invalid> {
        let unsupported = || Invalid::new("a map is written with string keys and literal values");
        let mut map = std::collections::BTreeMap::new();
        for entry in &node.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else { return Err(unsupported()) };
            let (Expr::Constant(Value::String(key)), Expr::Constant(value)) =
                (self.expr(&entry.key)?, self.expr(&entry.value)?)
            else {
                return Err(unsupported());
            };
            if map.insert(key.clone(), value).is_some() {
                return Err(Invalid(format!("duplicate key {}", quoted(&key))));
            }
        }
        Ok(Expr::Constant(Value::Map(map.into_iter().collect())))
    }

    fn call(&mut self, call: &'a CallExpr) -> Result<Expr, Invalid> {
        let name = call.func_name.as_str();
        let operands: Vec<_> = call.target.as_deref().into_iter().chain(&call.args).collect();
        let unknown = || {
            Invalid(format!(
                "unknown function {} with {} argument(s)",
                quoted(name),
                call.args.len()
            ))
        };
        check_call_style(call)?;
        Ok(match (name, operands.as_slice()) {
            (symbol::LOGICAL_NOT, [operand]) => Expr::Not(self.boxed(operand)?),
            (symbol::LOGICAL_AND, [a, b]) => Expr::And(self.pair(a, b)?),
            (symbol::LOGICAL_OR, [a, b]) => Expr::Or(self.pair(a, b)?),
            (symbol::CONDITIONAL, [test, yes, no]) => {
                Expr::Choice(Box::new([self.expr(test)?, self.expr(yes)?, self.expr(no)?]))
            }
            ("has", [operand]) => match self.expr(operand)? {
                Expr::Field(map, name) => Expr::Has(map, name),
                _ => return Err(Invalid::new("has takes a field, as in has(args.path)")),
            },
            ("matches", [subject, source]) => {
                Expr::Matches(self.boxed(subject)?, self.compile_pattern(source)?)
            }
            (_, [operand]) => {
                Expr::Unary(Function::named(name).ok_or_else(unknown)?, self.boxed(operand)?)
            }
            (_, [a, b]) => {
                Expr::Binary(Operator::named(name).ok_or_else(unknown)?, self.pair(a, b)?)
            }
            (_, [range, IdedExpr { expr: ast::Expr::Ident(element), .. }, test]) => {
                let kind = Loop::named(name).ok_or_else(unknown)?;
                let range = self.expr(range)?;
                self.elements.push(element);
                let test = self.expr(test)?;
                self.elements.pop();
                Expr::Loop(kind, Box::new([range, test]))
            }
            _ => return Err(unknown()),
        })
    }
}

fn check_call_style(call: &CallExpr) -> Result<(), Invalid> {
    const FUNCTIONS: [&str; 5] = ["has", "int", "double", "string", "type"];
    const METHODS: [&str; 5] = ["contains", "startsWith", "endsWith", "lowerAscii", "trim"];
    let name = call.func_name.as_str();
    match call.target {
        Some(_) if FUNCTIONS.contains(&name) => Err(Invalid(format!("write {name}(x)"))),
        None if METHODS.contains(&name) || Loop::named(name).is_some() => {
            Err(Invalid(format!("write x.{name}(…)")))
        }
        _ => Ok(()),
    }
}

fn constant(literal: &LiteralValue) -> Result<Value, Invalid> {
    match literal {
        LiteralValue::Null => Ok(Value::Null),
        LiteralValue::Boolean(flag) => Ok(Value::Bool(*flag.inner())),
        LiteralValue::Int(number) => Ok(Value::Int(*number.inner())),
        LiteralValue::Double(number) => Ok(Value::Double(*number.inner())),
        LiteralValue::String(text) => Ok(Value::string(text)),
        LiteralValue::UInt(_) | LiteralValue::Bytes(_) => {
            Err(Invalid::new("uint and bytes are not supported: JSON has neither"))
        }
    }
}
