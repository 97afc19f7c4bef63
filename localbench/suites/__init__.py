"""What is asked: questions, their references and the prompts that grade them."""
