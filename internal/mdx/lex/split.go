package lex

// Splitter finds where the first statement of a growing text ends. Its zero value is ready.
type Splitter struct {
	lexer  Lexer
	piece  Piece
	scopes int
}

// Piece is a statement's place in a text. Start equals End if it has no tokens.
type Piece struct {
	Start, End int // from its first token to its last, without the comments around them
	Next       int // past its terminator
}

// Next looks for the end of the statement that text starts with. If it finds none,
// the next call continues with the same text made longer. If it finds one, the next
// call takes the text from Piece.Next. With final, the end of text ends a statement.
func (s *Splitter) Next(text string, final bool) (piece Piece, found bool) {
	for {
		before := s.lexer
		t := s.lexer.Next(text)
		switch {
		case t.Kind == Terminator && s.scopes == 0, t.Kind == EOF && final && text != "":
			piece = s.piece
			piece.Next = t.End()
			*s = Splitter{}
			return piece, true
		case t.Kind == EOF, t.End() == len(text) && !final && t.Kind != Terminator:
			s.lexer = before // the token may go on
			return Piece{}, false
		case t.Kind == Comment && !t.Unclosed:
			continue
		case t.Is("SCOPE") && before.last.Kind == EOF:
			s.scopes++
		case t.Is("SCOPE") && before.last.Is("END"):
			s.scopes = max(0, s.scopes-1)
		}
		if s.piece.End == 0 {
			s.piece.Start = t.Start
		}
		s.piece.End = t.End()
	}
}
