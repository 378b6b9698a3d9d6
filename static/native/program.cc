#include "static/native/program.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <fmt/format.h>

namespace scrutineer::native {
namespace {

using clang::QualType;
using llvm::dyn_cast;
using llvm::StringRef;

constexpr int kMaxTypeDepth = 3;

std::vector<QualType> TypeArguments(QualType type) {
  std::vector<QualType> types;
  const auto* instance = llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(
      type.getNonReferenceType()->getAsCXXRecordDecl());
  if (instance == nullptr) return types;
  for (const clang::TemplateArgument& argument : instance->getTemplateArgs().asArray()) {
    const bool is_pack = argument.getKind() == clang::TemplateArgument::Pack;
    for (const auto& each : is_pack ? argument.pack_elements() : llvm::ArrayRef(argument)) {
      if (each.getKind() == clang::TemplateArgument::Type) types.push_back(each.getAsType());
    }
  }
  return types;
}

bool HoldsTensorWithin(QualType type, int depth) {
  if (IsTensor(type)) return true;
  return depth > 0 && std::ranges::any_of(TypeArguments(type), [&](QualType inner) {
           return HoldsTensorWithin(inner, depth - 1);
         });
}

bool IsHandleWithin(QualType type, int depth) {
  type = type.getNonReferenceType();
  if (type->isArrayType()) type = QualType(type->getBaseElementTypeUnsafe(), 0);
  if (type->isPointerType() || IsTensor(type) || IsPointerLike(type)) return true;
  const StringRef name = ClassName(type);
  if (name.ends_with("Stream") || name == "CUDAEvent" || name == "DataPtr") return true;
  if (name.empty() || depth == 0) return false;
  const auto inner_is_handle = [&](QualType inner) { return IsHandleWithin(inner, depth - 1); };
  const std::vector<QualType> arguments = TypeArguments(type);
  if (name.ends_with("map") && arguments.size() > 1) return inner_is_handle(arguments[1]);
  if (!arguments.empty()) return std::ranges::any_of(arguments, inner_is_handle);
  return std::ranges::any_of(type->getAsCXXRecordDecl()->fields(),
                             [&](const auto* field) { return inner_is_handle(field->getType()); });
}

}  // namespace

void Program::Add(std::unique_ptr<Unit> unit) {
  units_.push_back(std::move(unit));
  for (const clang::Decl* declaration : units_.back()->declarations) {
    Index(*declaration, units_.back()->pass);
  }
}

void Program::Index(const clang::Decl& declaration, Pass pass) {
  if (declaration.isTemplated() || !IsOwn(declaration)) return;
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) {
    if (!function->doesThisDeclarationHaveABody()) return;
    const bool added = definitions_.try_emplace({pass, Key(*function)}, function).second;
    if (added && pass == Pass::kHost) functions_.push_back(function);
    has_kernels_ |= function->hasAttr<clang::CUDAGlobalAttr>();
  } else if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl, clang::CXXRecordDecl>(
                 declaration)) {
    for (const clang::Decl* inner : llvm::cast<clang::DeclContext>(declaration).decls()) {
      Index(*inner, pass);
    }
  } else if (pass == Pass::kHost) {
    if (const auto* variable = dyn_cast<clang::VarDecl>(&declaration)) globals_.push_back(variable);
    if (const auto* text = dyn_cast<clang::FileScopeAsmDecl>(&declaration)) {
      assembly_.push_back(text);
    }
  }
}

const Unit& Program::UnitOf(const clang::Decl& declaration) const {
  const clang::ASTContext* context = &declaration.getASTContext();
  return **std::ranges::find_if(units_, [&](const auto& unit) { return unit->context == context; });
}

Location Program::Locate(const clang::Decl& declaration) const {
  return UnitOf(declaration).Locate(declaration.getLocation());
}

std::string Program::Key(const clang::NamedDecl& declaration) const {
  std::string key;
  llvm::raw_string_ostream out(key);
  const clang::PrintingPolicy policy = declaration.getASTContext().getPrintingPolicy();
  declaration.getNameForDiagnostic(out, policy, /*Qualified=*/true);
  const auto* function = dyn_cast<clang::FunctionDecl>(&declaration);
  if (function != nullptr && !function->isExternC()) {
    for (const clang::ParmVarDecl* parameter : function->parameters()) {
      out << ','
          << parameter->getType().getCanonicalType().getUnqualifiedType().getAsString(policy);
    }
  }
  if (!declaration.hasExternalFormalLinkage()) out << '@' << UnitOf(declaration).file;
  if (declaration.getParentFunctionOrMethod() != nullptr) out << ':' << Locate(declaration).offset;
  return key;
}

const clang::FunctionDecl* Program::Definition(const clang::FunctionDecl& function,
                                               Pass pass) const {
  const clang::FunctionDecl* local = function.getDefinition();
  if (local != nullptr && (!IsOwn(*local) || local->getBody() == nullptr)) local = nullptr;
  if (local != nullptr && UnitOf(*local).pass == pass) return local;
  if (local == nullptr && !IsOwn(function)) return nullptr;
  const std::string key = Key(function);
  if (const auto found = definitions_.find({pass, key}); found != definitions_.end()) {
    return found->second;
  }
  if (local != nullptr) return local;
  const auto found = definitions_.find({Pass::kHost, key});
  return found == definitions_.end() ? nullptr : found->second;
}

bool Program::NeverChanges(const clang::VarDecl& variable) const {
  const QualType type = variable.getType().getNonReferenceType();
  if (!type->isArithmeticType() || type.isVolatileQualified()) return false;
  if (variable.getType().isConstQualified()) return true;
  if (variable.hasGlobalStorage() &&
      (IsOnDevice(variable) || variable.isExternC() || variable.isStaticDataMember()))
    return false;
  if (const clang::DeclContext* function = variable.getParentFunctionOrMethod()) {
    assignments_.Add(*clang::Decl::castFromDeclContext(function));
  } else if (!std::exchange(walked_all_, true)) {
    for (const clang::FunctionDecl* each : functions_) assignments_.Add(*each);
    for (const clang::VarDecl* each : globals_) assignments_.Add(*each);
  }
  return !assignments_.MayChange(variable);
}

bool IsOnDevice(const clang::VarDecl& variable) {
  const auto* function = dyn_cast<clang::FunctionDecl>(variable.getDeclContext());
  const clang::Decl& owner =
      function != nullptr ? *static_cast<const clang::Decl*>(function) : variable;
  return !owner.hasAttr<clang::CUDAHostAttr>() &&
         (owner.hasAttr<clang::CUDADeviceAttr>() || owner.hasAttr<clang::CUDAConstantAttr>() ||
          owner.hasAttr<clang::CUDAGlobalAttr>());
}

std::string QualifiedName(const clang::NamedDecl& declaration) {
  std::string name = declaration.getNameAsString();
  for (const auto* scope = declaration.getDeclContext(); scope != nullptr;
       scope = scope->getParent()) {
    const auto* named = dyn_cast<clang::NamedDecl>(scope);
    if (named == nullptr || scope->isInlineNamespace() || named->getIdentifier() == nullptr)
      continue;
    name = fmt::format("{}::{}", named->getName().str(), name);
  }
  return name;
}

StringRef ClassName(QualType type) {
  const clang::CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
  return record != nullptr && record->getIdentifier() != nullptr ? record->getName() : "";
}

bool IsTensor(QualType type) {
  const StringRef name = ClassName(type);
  if (name != "Tensor" && name != "TensorBase") return false;
  const auto* space = dyn_cast<clang::NamespaceDecl>(
      type.getNonReferenceType()->getAsCXXRecordDecl()->getDeclContext());
  return space != nullptr && space->getName() == "at";
}

bool HoldsTensor(QualType type) { return HoldsTensorWithin(type, kMaxTypeDepth); }

bool IsHandle(QualType type) { return IsHandleWithin(type, kMaxTypeDepth); }

bool IsPointerLike(QualType type) {
  const StringRef name = ClassName(type);
  return name.contains("iterator") || name.ends_with("_ptr") || name.contains("_ptr_access") ||
         name.contains("TensorAccessor") || name == "span" || name == "DataPtr";
}

const char* NarrowType(QualType type) {
  if (type->isFloat16Type() || type->isHalfType()) return "float16";
  if (type->isBFloat16Type()) return "bfloat16";
  const StringRef name = ClassName(type);
  if (name == "Half" || name.starts_with("__half")) return "float16";
  if (name == "BFloat16" || name.starts_with("__nv_bfloat16")) return "bfloat16";
  if (name.starts_with("Float8_") || name.starts_with("__nv_fp8")) return "float8";
  return name.starts_with("__nv_fp4") ? "float4" : nullptr;
}

bool IsFullWidth(QualType type) {
  type = type.getNonReferenceType();
  if (const auto* vector = type->getAs<clang::VectorType>()) type = vector->getElementType();
  const StringRef name = ClassName(type);
  return type->isSpecificBuiltinType(clang::BuiltinType::Float) ||
         type->isSpecificBuiltinType(clang::BuiltinType::Double) || name.starts_with("float") ||
         name.starts_with("double");
}

}  // namespace scrutineer::native
